"""One pass over each column that `Events` is given. Long columns are shared out among threads."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from pointproc._ext cimport threads
from pointproc._ext.buffers cimport pointer


cdef enum:
    BLOCK = 1024  # rows, which stay in the nearest cache between two looks
    TASK_ROWS = 1 << 18

cdef object empty = np.empty, zeros = np.zeros, INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


cdef struct pass_t:
    const void *given
    void *out
    int64_t n
    int64_t *found  # two numbers for each task


cdef object run(threads.task_t task, const void *given, void *out, int64_t n, int64_t n_threads):
    """[task, 2]: what the tasks found."""
    cdef int64_t n_tasks = n // TASK_ROWS + 1
    found = zeros((n_tasks, 2), INT64)
    cdef pass_t job = pass_t(given, out, n, <int64_t *>pointer(found, 8, 2 * n_tasks))
    threads.run(task, &job, n_tasks, n_threads)
    return found.tolist()


cdef inline bint may_not_rise(const uint64_t *times, uint64_t *copy, int64_t n) noexcept nogil:
    """Copy the times. Tells if any is below 0, or no later than the one before: from 0 up, doubles rise as their bits do."""
    cdef uint64_t signs = 0
    cdef int64_t i
    for i in range(n):
        copy[i] = times[i]
        signs |= times[i] | (times[i] - times[i - 1] - 1)
    return signs >> 63


cdef int times_task(void *context, int64_t index) noexcept nogil:
    cdef const pass_t *job = <pass_t *>context
    cdef const double *times = <double *>job.given
    cdef int64_t at = max(index * TASK_ROWS, 1), end = min((index + 1) * TASK_ROWS, job.n), stop, i, rises, ties
    while at < end:
        stop = min(at + BLOCK, end)
        if may_not_rise(<uint64_t *>job.given + at, <uint64_t *>job.out + at, stop - at):
            rises = ties = 0
            for i in range(at, stop):
                rises += times[i] > times[i - 1]
                ties += times[i] == times[i - 1]
            job.found[2 * index] += stop - at - rises - ties
            job.found[2 * index + 1] += ties
        at = stop
    return 0


def copied_times(times, int64_t n_threads):
    """A copy of some contiguous doubles, how many fall below the one before, and how many equal it.

    If none falls, and the first and the last are finite, then all are.
    """
    cdef int64_t n = len(times), falls = 0, ties = 0
    copy = empty(n)
    copy[0] = times[0]
    for own_falls, own_ties in run(times_task, pointer(times, 8, n), pointer(copy, 8, n), n, n_threads):
        falls, ties = falls + own_falls, ties + own_ties
    return copy, falls, ties


cdef int narrowing_task(void *context, int64_t index) noexcept nogil:
    cdef const pass_t *job = <pass_t *>context
    cdef const int64_t *values = <int64_t *>job.given
    cdef int32_t *codes = <int32_t *>job.out
    cdef int64_t i, bits = 0
    for i in range(index * TASK_ROWS, min((index + 1) * TASK_ROWS, job.n)):
        codes[i] = <int32_t>values[i]
        bits |= values[i]
    job.found[2 * index] = bits
    return 0


def coded_integers(values, int64_t most, int64_t n_threads):
    """Codes for contiguous 64-bit integers, and the distinct ones in order; None unless all lie from 0 to about `most`."""
    cdef int64_t n = len(values), bound = 0, i
    coded = empty(n, INT32)
    cdef int32_t *codes = <int32_t *>pointer(coded, 4, n)
    for bits, _ in run(narrowing_task, pointer(values, 8, n), codes, n, n_threads):
        bound |= <int64_t>bits
    if not 0 <= bound < min(most, 0x7FFFFFFF):
        return None
    present = zeros(bound + 1, bool)
    cdef uint8_t *is_present = <uint8_t *>pointer(present, 1, bound + 1)
    with nogil:
        for i in range(n if bound else 1):
            is_present[codes[i]] = True
    labels = present.nonzero()[0]
    if labels[len(labels) - 1] == len(labels) - 1:
        return coded, labels
    return (np.cumsum(present, dtype=INT32) - 1)[coded], labels
