"""Threads for the other compiled modules; `src/thread_pool.h` tells how they work."""

from cpython.exc cimport PyErr_CheckSignals, PyErr_Occurred


cdef extern from "thread_pool.h" nogil:
    int threads_run(task_t task, void *context, int64_t n_tasks, int64_t n_threads, int (*interrupted)() except -1 nogil)


cdef int interrupted() except -1 with gil:
    return PyErr_CheckSignals()


cdef int run(task_t task, void *context, int64_t n_tasks, int64_t n_threads) except -1:
    """Run the tasks without the GIL. A task returns other than 0 if it is out of memory. Ctrl-C is heard between two.

    Tasks must write to outputs of their own, so that the result does not depend on the number of threads.
    """
    cdef int failed = 0
    with nogil:
        failed = task(context, 0) if n_tasks == 1 else threads_run(task, context, n_tasks, n_threads, interrupted)
    if PyErr_Occurred():
        return -1
    if failed:
        raise MemoryError("There is not enough memory for a pass over the events.")
    return 0
