#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "thread_pool.h"

#define MOST_TEAMS 64 /* jobs at one time; further callers work alone */
#define PATIENCE 1e-4 /* seconds of busy waiting: a little more than it takes to wake a thread */
#define LIFETIME 1e-2 /* seconds for which a thread then sleeps, before it ends */
#define POLL 0.02     /* seconds between two looks for an interrupt */

/* Where threads sleep until something changes. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t change;
    atomic_int sleepers;
} room_t;

typedef struct {
    _Alignas(128) task_t task;
    void *context;
    int64_t n_tasks;
    _Atomic int64_t next;
    atomic_int result, taken;
    atomic_int threads, seats, working; /* threads alive; how many more may join this job; seats not yet given back */
    room_t for_job, for_end;
} team_t;

static team_t teams[MOST_TEAMS];

static void furnish(room_t *room) {
    pthread_mutex_init(&room->lock, NULL);
    pthread_cond_init(&room->change, NULL);
}

static void forget_teams(void) {
    memset(teams, 0, sizeof teams);
    for (int i = 0; i < MOST_TEAMS; i++) furnish(&teams[i].for_job), furnish(&teams[i].for_end);
}

/* Threads do not survive a fork. */
__attribute__((constructor)) static void watch_forks(void) {
    forget_teams();
    pthread_atfork(NULL, NULL, forget_teams);
}

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static int has_seat(const team_t *team) { return team->seats > 0; }
static int has_ended(const team_t *team) { return team->working == 0; }

/* Returns whether it happened within a lifetime. It never yields: beside other work that costs a whole time slice. */
static int wait_until(int (*happened)(const team_t *), const team_t *team, room_t *room) {
    if (happened(team)) return 1;
    for (double since = now(CLOCK_MONOTONIC); now(CLOCK_MONOTONIC) - since < PATIENCE;)
        if (happened(team)) return 1;
    double end = now(CLOCK_REALTIME) + LIFETIME;
    struct timespec deadline = {(time_t)end, (long)(1e9 * (end - (time_t)end))};
    int is_late = 0;
    pthread_mutex_lock(&room->lock);
    room->sleepers++;
    while (!happened(team) && !is_late) is_late = pthread_cond_timedwait(&room->change, &room->lock, &deadline);
    room->sleepers--;
    pthread_mutex_unlock(&room->lock);
    return !is_late;
}

/* To be called after the change. A thread that is about to sleep holds the lock, and so cannot miss it. */
static void wake(room_t *room) {
    if (!room->sleepers) return;
    pthread_mutex_lock(&room->lock);
    pthread_mutex_unlock(&room->lock);
    pthread_cond_broadcast(&room->change);
}

/* The first reason to stop is the one that counts. */
static void report(team_t *team, int result) {
    int none = 0;
    if (result) atomic_compare_exchange_strong(&team->result, &none, result);
}

/* Returns whether there was a task left to do. */
static int do_task(team_t *team) {
    int64_t index = team->next++;
    if (index >= team->n_tasks || team->result) return 0;
    report(team, team->task(team->context, index));
    return 1;
}

static void *serve(void *argument) {
    team_t *team = argument;
    while (wait_until(has_seat, team, &team->for_job)) {
        int seats = team->seats;
        if (seats <= 0 || !atomic_compare_exchange_strong(&team->seats, &seats, seats - 1)) continue;
        while (do_task(team)) continue;
        if (--team->working == 0) wake(&team->for_end);
    }
    team->threads--;
    return NULL;
}

/* If the system refuses a thread, the others do its share. */
static void hire(team_t *team, int wanted) {
    pthread_t thread;
    for (int missing = wanted - team->threads; missing > 0 && team->seats > 0; missing--) {
        if (pthread_create(&thread, NULL, serve, team)) return;
        team->threads++;
        pthread_detach(thread);
    }
}

int threads_run(task_t task, void *context, int64_t n_tasks, int64_t n_threads, int (*interrupted)(void)) {
    team_t alone = {0}, *team = &alone;
    int wanted = (n_threads < n_tasks ? n_threads : n_tasks) - 1;
    for (int i = 0; wanted > 0 && team == &alone && i < MOST_TEAMS; i++)
        if (!atomic_exchange(&teams[i].taken, 1)) team = teams + i;
    if (team == &alone) wanted = 0;
    team->task = task, team->context = context, team->n_tasks = n_tasks;
    team->next = 0;
    team->result = 0;
    team->working = wanted;
    team->seats = wanted;
    wake(&team->for_job);
    double looked = now(CLOCK_MONOTONIC);
    do {
        hire(team, wanted);
        if (now(CLOCK_MONOTONIC) - looked > POLL) report(team, interrupted()), looked = now(CLOCK_MONOTONIC);
    } while (do_task(team));
    team->working -= atomic_exchange(&team->seats, 0);
    while (!wait_until(has_ended, team, &team->for_end)) continue;
    int result = team->result;
    team->taken = 0;
    return result;
}
