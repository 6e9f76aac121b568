from libc.stdint cimport int64_t

ctypedef int (*task_t)(void *context, int64_t index) noexcept nogil

cdef int run(task_t task, void *context, int64_t n_tasks, int64_t n_threads) except -1
