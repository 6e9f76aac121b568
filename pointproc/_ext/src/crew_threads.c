#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "crew.h"

#define MOST_CREWS 64 /* jobs at one time; further callers work alone */
#define PATIENCE 1e-3 /* seconds of busy waiting */
#define POLL 0.02     /* seconds between two looks for an interrupt */

typedef struct {
    _Alignas(128) task_t task;
    void *context;
    int64_t n_tasks;
    _Atomic int64_t next;
    atomic_int result, taken;
    atomic_int threads, seats, finished; /* threads alive; how many more may join this job; how many have left it */
} crew_t;

static crew_t crews[MOST_CREWS];

static void forget_crews(void) { memset(crews, 0, sizeof crews); }

/* Threads do not survive a fork. */
__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_crews); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* The first reason to stop is the one that counts. */
static void report(crew_t *crew, int result) {
    int none = 0;
    if (result) atomic_compare_exchange_strong(&crew->result, &none, result);
}

/* Returns whether there was a task left to do. */
static int do_task(crew_t *crew) {
    int64_t index = crew->next++;
    if (index >= crew->n_tasks || crew->result) return 0;
    report(crew, crew->task(crew->context, index));
    return 1;
}

static void *serve(void *own) {
    crew_t *crew = own;
    for (double idle_since = now(); now() - idle_since < PATIENCE;) {
        int seats = crew->seats;
        if (seats > 0 && atomic_compare_exchange_strong(&crew->seats, &seats, seats - 1)) {
            while (do_task(crew)) continue;
            crew->finished++;
            idle_since = now();
        } else {
            sched_yield();
        }
    }
    crew->threads--;
    return NULL;
}

/* If the system refuses a thread, the others do its share. */
static void hire(crew_t *crew, int wanted) {
    pthread_t thread;
    for (int missing = wanted - crew->threads; missing > 0 && crew->seats > 0; missing--) {
        if (pthread_create(&thread, NULL, serve, crew)) return;
        crew->threads++;
        pthread_detach(thread);
    }
}

int crew_run(task_t task, void *context, int64_t n_tasks, int64_t n_threads, int (*interrupted)(void)) {
    crew_t alone = {0}, *crew = &alone;
    int wanted = (n_threads < n_tasks ? n_threads : n_tasks) - 1;
    for (int i = 0; wanted > 0 && crew == &alone && i < MOST_CREWS; i++)
        if (!atomic_exchange(&crews[i].taken, 1)) crew = crews + i;
    if (crew == &alone) wanted = 0;
    crew->task = task, crew->context = context, crew->n_tasks = n_tasks;
    crew->next = 0;
    crew->result = 0;
    crew->finished = 0;
    crew->seats = wanted;
    double looked = now();
    do {
        hire(crew, wanted);
        if (now() - looked > POLL) report(crew, interrupted()), looked = now();
    } while (do_task(crew));
    int joined = wanted - atomic_exchange(&crew->seats, 0);
    for (double idle_since = now(); crew->finished < joined;) {
        if (now() - idle_since < PATIENCE) sched_yield();
        else nanosleep(&(struct timespec){0, 50000}, NULL);
    }
    int result = crew->result;
    crew->taken = 0;
    return result;
}
