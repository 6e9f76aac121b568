"""Times that are known only to lie within their ticks, under a kernel that is a spline.

Each event is given a parent, and then the times are moved given that forest. Neither step's cost for an event grows
with the number of events within reach.
"""

import numpy as np

cimport cython
from libc.math cimport exp, fmax, fmin
from libc.stdint cimport int32_t, int64_t, uint64_t

from pointproc._ext.spline_header cimport piece_of, read_spline, spline_t, value_in
from pointproc._ext.splitmix cimport next_uniform, scrambled

cdef enum:
    NOBODY = -1
    MOST_REJECTIONS = 200


@cython.final
cdef class Forest:
    """Over events in the order of type, sequence and time, whose `times` it changes. `influence` is [pair, slot]."""

    cdef object held
    cdef spline_t spline
    cdef uint64_t random
    cdef const double[:, ::1] influence, ceilings
    cdef double[::1] times

    # By event. A birth is the kernel's value at the lag from the parent.
    cdef int64_t[::1] parents, pairs, first_child, next_sibling
    cdef double[::1] births, proposed_births

    # While parents are drawn. A cell is the sources of one pair of the present target that lie in one piece.
    cdef const int32_t[::1] sequences
    cdef const double[::1] weight_before
    cdef int64_t[:, ::1] passed  # [pair of the target, knot]: the first source that lags by less
    cdef double[::1] mass_through  # by cell: the sum of ceiling times weight, up to and with it

    def __init__(self, spline, influence, times, uint64_t seed):
        read_spline(spline, &self.spline)
        self.held, self.random, self.times = spline, scrambled(seed + 1), times
        self.influence, self.ceilings = influence, influence @ spline.ceilings.T
        self.parents, self.pairs, self.first_child, self.next_sibling = np.full((4, len(times)), NOBODY, np.int64)
        self.births, self.proposed_births = np.zeros((2, len(times)))

    cdef inline double kernel(self, int64_t pair, double lag) noexcept nogil:
        if not (lag > 0 and self.spline.knots[0] <= lag <= self.spline.knots[self.spline.n_pieces]):
            return 0
        cdef int64_t slot, piece = piece_of(&self.spline, lag)
        cdef double value = 0
        for slot in range(self.spline.live[2 * piece], self.spline.live[2 * piece + 1]):
            value += self.influence[pair, slot] * value_in(&self.spline, piece, slot, lag)
        return fmax(value, 0)

    def draw_parents(self, const int64_t[::1] type_start, sequences, weights, const double[::1] levels,
                     const int64_t[::1] pair_start, const int32_t[::1] pair_source):
        """Once: each event's parent, or -1. `levels` are the baseline's rates at the events."""
        cdef int64_t j, event, rank, first, n_sources, source, most_sources = np.diff(pair_start).max()
        self.sequences, self.weight_before = sequences, np.r_[0, np.cumsum(weights)]
        self.passed = np.empty((most_sources, self.spline.n_pieces + 1), np.int64)
        self.mass_through = np.empty(most_sources * self.spline.n_pieces)
        cdef double mass
        with nogil:
            for j in range(len(pair_start) - 1):
                first, n_sources = pair_start[j], pair_start[j + 1] - pair_start[j]
                for rank in range(n_sources):
                    self.passed[rank, :] = type_start[pair_source[first + rank]]
                for event in range(type_start[j], type_start[j + 1]):
                    mass = 0
                    for rank in range(n_sources):
                        source = pair_source[first + rank]
                        mass = self.weigh_cells(event, first + rank, rank, type_start[source + 1], mass)
                    self.draw_parent(event, first, mass, levels[event])
        return np.asarray(self.parents)

    cdef inline double weigh_cells(self, int64_t event, int64_t pair, int64_t rank, int64_t end,
                                   double mass) noexcept nogil:
        """Bring the cells of one pair up to this event, and add their masses. Its sources stand before `end`."""
        cdef int64_t knot, piece, source, n_pieces = self.spline.n_pieces
        cdef int64_t *passed = &self.passed[rank, 0]
        for knot in range(n_pieces + 1):
            source = passed[knot]
            while source < end and self.lags_beyond(event, source, self.spline.knots[knot]):
                source += 1
            passed[knot] = source
        for piece in range(n_pieces):
            mass += self.ceilings[pair, piece] * self.weight_between(passed[piece + 1], passed[piece])
            self.mass_through[rank * n_pieces + piece] = mass
        return mass

    cdef inline bint lags_beyond(self, int64_t event, int64_t source, double lag) noexcept nogil:
        """As every source of an earlier sequence does."""
        if self.sequences[source] != self.sequences[event]:
            return self.sequences[source] < self.sequences[event]
        return self.times[event] - self.times[source] > lag

    cdef inline double weight_between(self, int64_t begin, int64_t end) noexcept nogil:
        return self.weight_before[end] - self.weight_before[begin]

    cdef inline void draw_parent(self, int64_t event, int64_t first_pair, double mass, double level) noexcept nogil:
        """By rejection under the ceilings."""
        cdef int64_t cell, rank, piece, parent, _attempt
        cdef double spot, birth
        for _attempt in range(MOST_REJECTIONS):
            spot, cell = next_uniform(&self.random) * (mass + level), 0
            if not spot < mass:
                return
            while self.mass_through[cell] <= spot:
                cell += 1
            rank, piece = cell // self.spline.n_pieces, cell % self.spline.n_pieces
            parent = self.draw_member(self.passed[rank, piece + 1], self.passed[rank, piece])
            birth = self.kernel(first_pair + rank, self.times[event] - self.times[parent])
            if next_uniform(&self.random) * self.ceilings[first_pair + rank, piece] < birth:
                self.parents[event], self.pairs[event], self.births[event] = parent, first_pair + rank, birth
                self.next_sibling[event] = self.first_child[parent]
                self.first_child[parent] = event
                return

    cdef inline int64_t draw_member(self, int64_t begin, int64_t end) noexcept nogil:
        """One of these sources, by its weight."""
        cdef double spot = self.weight_before[begin] + next_uniform(&self.random) * self.weight_between(begin, end)
        cdef int64_t n = end - begin
        while n > 1:
            begin += n // 2 if self.weight_before[begin + n // 2] <= spot else 0
            n -= n // 2
        return begin

    def move(self, const double[::1] lows, const double[::1] highs, const double[::1] tilts, double stride):
        """A Metropolis step of up to `stride` for each time. `tilts` are the slopes of the rest of the log density."""
        cdef int64_t event
        cdef double time
        with nogil:
            for event in range(len(self.times)):
                time = self.times[event] + fmin(stride, highs[event] - lows[event]) * (2 * next_uniform(&self.random) - 1)
                time = fmin(fmax(time, 2 * lows[event] - time), 2 * highs[event] - time)  # mirrored into the tick
                if lows[event] <= time < highs[event]:
                    self.try_time(event, time, tilts[event])

    cdef inline void try_time(self, int64_t event, double time, double tilt) noexcept nogil:
        cdef int64_t child = self.first_child[event], parent = self.parents[event]
        cdef double odds = exp(tilt * (time - self.times[event])) if tilt else 1
        if parent != NOBODY:
            odds *= self.propose_birth(event, time - self.times[parent])
        while child != NOBODY:
            odds *= self.propose_birth(child, self.times[child] - time)
            child = self.next_sibling[child]
        if not next_uniform(&self.random) < odds:
            return
        self.times[event], self.births[event], child = time, self.proposed_births[event], self.first_child[event]
        while child != NOBODY:
            self.births[child] = self.proposed_births[child]
            child = self.next_sibling[child]

    cdef inline double propose_birth(self, int64_t child, double lag) noexcept nogil:
        """Its ratio to the present one."""
        self.proposed_births[child] = self.kernel(self.pairs[child], lag)
        return self.proposed_births[child] / self.births[child]
