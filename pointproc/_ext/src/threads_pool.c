#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "thread_pool.h"

#define MOST_THREADSS 64 /* jobs at one time; further callers work alone */
#define PATIENCE 1e-3 /* seconds of busy waiting */
#define POLL 0.02     /* seconds between two looks for an interrupt */

typedef struct {
    _Alignas(128) task_t task;
    void *context;
    int64_t n_tasks;
    _Atomic int64_t next;
    atomic_int result, taken;
    atomic_int threads, seats, finished; /* threads alive; how many more may join this job; how many have left it */
} threads_t;

static threads_t threadss[MOST_THREADSS];

static void forget_threadss(void) { memset(threadss, 0, sizeof threadss); }

/* Threads do not survive a fork. */
__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_threadss); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* The first reason to stop is the one that counts. */
static void report(threads_t *threads, int result) {
    int none = 0;
    if (result) atomic_compare_exchange_strong(&threads->result, &none, result);
}

/* Returns whether there was a task left to do. */
static int do_task(threads_t *threads) {
    int64_t index = threads->next++;
    if (index >= threads->n_tasks || threads->result) return 0;
    report(threads, threads->task(threads->context, index));
    return 1;
}

static void *serve(void *own) {
    threads_t *threads = own;
    for (double idle_since = now(); now() - idle_since < PATIENCE;) {
        int seats = threads->seats;
        if (seats > 0 && atomic_compare_exchange_strong(&threads->seats, &seats, seats - 1)) {
            while (do_task(threads)) continue;
            threads->finished++;
            idle_since = now();
        } else {
            sched_yield();
        }
    }
    threads->threads--;
    return NULL;
}

/* If the system refuses a thread, the others do its share. */
static void hire(threads_t *threads, int wanted) {
    pthread_t thread;
    for (int missing = wanted - threads->threads; missing > 0 && threads->seats > 0; missing--) {
        if (pthread_create(&thread, NULL, serve, threads)) return;
        threads->threads++;
        pthread_detach(thread);
    }
}

int threads_run(task_t task, void *context, int64_t n_tasks, int64_t n_threads, int (*interrupted)(void)) {
    threads_t alone = {0}, *threads = &alone;
    int wanted = (n_threads < n_tasks ? n_threads : n_tasks) - 1;
    for (int i = 0; wanted > 0 && threads == &alone && i < MOST_THREADSS; i++)
        if (!atomic_exchange(&threadss[i].taken, 1)) threads = threadss + i;
    if (threads == &alone) wanted = 0;
    threads->task = task, threads->context = context, threads->n_tasks = n_tasks;
    threads->next = 0;
    threads->result = 0;
    threads->finished = 0;
    threads->seats = wanted;
    double looked = now();
    do {
        hire(threads, wanted);
        if (now() - looked > POLL) report(threads, interrupted()), looked = now();
    } while (do_task(threads));
    int joined = wanted - atomic_exchange(&threads->seats, 0);
    for (double idle_since = now(); threads->finished < joined;) {
        if (now() - idle_since < PATIENCE) sched_yield();
        else nanosleep(&(struct timespec){0, 50000}, NULL);
    }
    int result = threads->result;
    threads->taken = 0;
    return result;
}
