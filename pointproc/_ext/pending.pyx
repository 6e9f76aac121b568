"""Large simulations of a Hawkes process with one decay. `src/pending.h` tells how; this file cuts them into tasks.

The immigrants of different stretches of time have independent descendants. So each stretch is simulated alone, and
its late descendants are merged into those that follow. The cuts and seeds do not depend on the threads.
"""

import numpy as np

from libc.math cimport ldexp
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memmove

from pointproc._ext cimport threads
from pointproc._ext.buffers cimport pointer


cdef extern from "pending.h" nogil:
    ctypedef struct alias_t:
        uint64_t threshold
        uint32_t outcomes[2]

    ctypedef struct law_t:
        double immigration, decay
        const alias_t *table
        int n_types, column_bits

    ctypedef struct chain_t:
        uint64_t random[4]
        double *times
        int32_t *types
        uint16_t *parents
        int64_t n, capacity

    enum: PENDING_SLACK

    bint pending_run(const law_t *law, chain_t *chain, double start, double stop, double end)


def alias_table(const double[:, ::1] chances, const uint32_t[:, ::1] outcomes):
    """The `alias_t` of each row, as pairs of integers. A row's chances add up to 1, or are all 0."""
    cdef int64_t size = chances.shape[1], row, column, small, large, n_small, n_large
    table = np.empty((chances.shape[0], size, 2), np.uint64)
    cdef alias_t *columns = <alias_t *>pointer(table, 8, table.size)
    cdef double[::1] heights = np.empty(size)
    cdef int64_t[::1] smalls = np.empty(size, np.int64), larges = np.empty(size, np.int64)
    for row in range(chances.shape[0]):
        n_small = n_large = 0
        for column in range(size):
            heights[column] = chances[row, column] * size
            columns[column].threshold = UINT64_MAX
            columns[column].outcomes[0] = columns[column].outcomes[1] = outcomes[row, column]
            if heights[column] < 1:
                smalls[n_small], n_small = column, n_small + 1
            else:
                larges[n_large], n_large = column, n_large + 1
        while n_small and n_large:  # fill up a small column from a large one, which may become small
            small, large = smalls[n_small - 1], larges[n_large - 1]
            columns[small].threshold = <uint64_t>ldexp(heights[small], 64)
            columns[small].outcomes[1] = outcomes[row, large]
            heights[large] = (heights[large] - 1) + heights[small]
            if heights[large] < 1:
                smalls[n_small - 1], n_large = large, n_large - 1
            else:
                n_small -= 1
        columns += size
    return table


cdef int chain_task(void *stretches, int64_t index) noexcept nogil:
    return (<Stretches>stretches).simulate(index)


cdef class Stretches:
    """Sequences that are each cut at these `edges`. A task takes `per_task` stretches, with a row of the `seeds`."""

    cdef law_t law
    cdef object table
    cdef const double[::1] edges
    cdef const uint64_t[:, ::1] seeds
    cdef int64_t n_cuts, per_task, capacity
    cdef double[::1] times
    cdef int32_t[::1] types
    cdef int64_t[::1] ends  # of each stretch's events among its task's; -1 until they are all there

    def __init__(self, double immigration, double decay, table, edges, int64_t n_sequences, int64_t per_task, seeds):
        self.table, self.edges, self.seeds, self.per_task, self.n_cuts = table, edges, seeds, per_task, len(edges) - 1
        cdef const alias_t *columns = <alias_t *>pointer(table, 8, table.size)
        self.law = law_t(immigration, decay, columns, table.shape[0] - 1, table.shape[1].bit_length() - 1)
        self.ends = np.empty(n_sequences * self.n_cuts, np.int64)

    cdef int simulate(self, int64_t task) noexcept nogil:
        cdef int64_t stretch, cut
        cdef chain_t chain
        memcpy(chain.random, &self.seeds[task, 0], sizeof(chain.random))
        chain.times, chain.types = &self.times[task * self.capacity], &self.types[task * self.capacity]
        chain.n, chain.capacity = 0, self.capacity
        chain.parents = <uint16_t *>malloc((self.capacity + PENDING_SLACK) * sizeof(uint16_t))
        if not chain.parents:
            return 1
        for stretch in range(task * self.per_task, min((task + 1) * self.per_task, self.ends.shape[0])):
            cut = stretch % self.n_cuts
            if pending_run(&self.law, &chain, self.edges[cut], self.edges[cut + 1], self.edges[self.n_cuts]):
                break
            self.ends[stretch] = chain.n
        free(chain.parents)
        return 0

    def run(self, int64_t capacity, int64_t n_threads):
        """The times, types and offsets; or None if a task has more events than this, which changes nothing else."""
        times, types = np.empty(len(self.seeds) * capacity), np.empty(len(self.seeds) * capacity, np.int32)
        self.times, self.types, self.capacity = times, types, capacity
        self.ends[:] = -1
        threads.run(chain_task, <void *>self, len(self.seeds), n_threads)
        if np.min(self.ends) < 0:
            return None
        cdef int64_t[::1] offsets = np.zeros(len(self.ends) // self.n_cuts + 1, np.int64)
        cdef int64_t stretch, begin, first, n = 0
        for stretch in range(len(self.ends)):
            first = stretch // self.per_task * capacity
            begin = self.ends[stretch - 1] if stretch % self.per_task else 0
            self.merge(offsets[stretch // self.n_cuts], n, first + begin, first + self.ends[stretch])
            n += self.ends[stretch] - begin
            offsets[stretch // self.n_cuts + 1] = n
        self.times, self.types = None, None
        times.resize(n, refcheck=False)
        types.resize(n, refcheck=False)
        return times, types, np.asarray(offsets)

    cdef int merge(self, int64_t first, int64_t n, int64_t begin, int64_t end) except -1:
        """Merge the rows [begin, end) into the earlier rows [first, n), which then reach further."""
        cdef double *times = &self.times[0]
        cdef int32_t *types = &self.types[0]
        cdef int64_t at = n, late
        cdef double[::1] late_times
        cdef int32_t[::1] late_types
        while at > first and begin < end and times[at - 1] > times[begin]:
            at -= 1
        if at < n:
            late_times, late_types = self.times[at:n].copy(), self.types[at:n].copy()
        for late in range(n - at):
            while begin < end and times[begin] < late_times[late]:
                times[at], types[at] = times[begin], types[begin]
                at, begin = at + 1, begin + 1
            times[at], types[at] = late_times[late], late_types[late]
            at += 1
        memmove(times + at, times + begin, (end - begin) * sizeof(double))
        memmove(types + at, types + begin, (end - begin) * sizeof(int32_t))
        return 0
