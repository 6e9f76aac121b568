/* Tasks shared out among threads that never take the GIL.
 *
 * A fit is many sweeps of well under a millisecond each, and waking a sleeping thread takes a good part of that. So a
 * thread that has finished keeps looking for the next job for a moment, then sleeps, and soon ends. None is left behind.
 */
#ifndef THREAD_POOL_H
#define THREAD_POOL_H
#include <stdint.h>

typedef int (*task_t)(void *context, int64_t index);

/* Call task(context, 0) to task(context, n_tasks - 1) on up to n_threads threads, the caller's among them.
 * The caller's thread asks `interrupted` between its tasks, at most every few hundredths of a second.
 * The job ends early when either function returns other than 0, and that is the result. */
int threads_run(task_t task, void *context, int64_t n_tasks, int64_t n_threads, int (*interrupted)(void));
#endif
