"""The branching structure of a Hawkes process, simulated forwards.

A model is a list of edges, each a kernel `height * exp(-rate * lag)` from a source type to a target type, or
`height` times one slot of a spline.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, fmod, ldexp
from libc.stdint cimport int32_t, int64_t, uint64_t

from pointproc._ext.buffers cimport pointer
from pointproc._ext.spline_header cimport lag_of_level, piece_of, read_spline, spline_t, value_at

cdef enum:
    DRAWS_AT_ONCE = 8192  # which fit the cache

cdef object empty = np.empty, INT32 = np.dtype(np.int32), UINT64 = np.dtype(np.uint64)


@cython.final
cdef class Population:
    """Simulated events, which start as the given ones and grow by their descendants.

    `draw(n)` gives n unit exponentials. `make_room(n)` is called before the arrays grow to n events; it may refuse,
    and returns the weights of events 0 to n - 1, or None. `ends` holds the end of each sequence. With `steps`,
    which are (changes, factors), each weight is multiplied in place by the factor for its event's time.
    """

    cdef object draw, draw_lags, make_room, arrays, held_draws, held_lags, held_ends
    cdef object held_parents
    cdef int64_t *parent_of
    cdef int64_t n_parents
    cdef double *times
    cdef int32_t *types
    cdef int32_t *sequences
    cdef double *weights
    cdef const double *ends
    cdef const double *draws
    cdef const double *draws_end
    cdef const double *lags
    cdef const double *lags_end
    cdef int64_t n, capacity
    cdef object held_steps
    cdef const double *changes
    cdef const double *factors
    cdef int64_t n_changes

    def __init__(self, times, types, sequences, ends, int64_t capacity, draw, make_room, steps=None):
        if steps is not None:
            self.held_steps, self.n_changes = steps, len(steps[0])
            self.changes = <double *>pointer(steps[0], 8, self.n_changes)
            self.factors = <double *>pointer(steps[1], 8, self.n_changes + 1)
        self.draw, self.make_room, self.held_ends = draw, make_room, ends
        self.ends = <double *>pointer(ends, 8, len(ends))
        self.arrays, self.n = (times, types, sequences), len(times)
        self.grow(max(capacity, self.n + 1))

    cdef int grow(self, int64_t capacity) except -1 with gil:
        weights = self.make_room(capacity)
        grown = empty(capacity), empty(capacity, INT32), empty(capacity, INT32), weights
        for i in range(3):
            grown[i][: self.n] = self.arrays[i][: self.n]
        self.arrays, self.capacity = grown, capacity
        self.times = <double *>pointer(grown[0], 8, capacity)
        self.types = <int32_t *>pointer(grown[1], 4, capacity)
        self.sequences = <int32_t *>pointer(grown[2], 4, capacity)
        self.weights = <double *>pointer(weights, 8, capacity)
        cdef int64_t event
        for event in range(self.n if self.factors else 0):
            self.weights[event] *= self.factor_at(self.times[event])
        return 0

    cdef double factor_at(self, double time) noexcept nogil:
        cdef int64_t step = 0, n = self.n_changes + 1
        while n > 1:
            step += n // 2 * (self.changes[step + n // 2 - 1] <= time)
            n -= n // 2
        return self.factors[step]

    cdef int refill(self) except -1 with gil:
        cdef int64_t n = min(2 * (self.capacity - self.n) + 16, DRAWS_AT_ONCE)
        PyErr_CheckSignals()
        self.held_draws = self.draw(n)
        self.draws = <double *>pointer(self.held_draws, 8, n)
        self.draws_end = self.draws + n
        return 0

    cdef inline double exponential(self) except -1 nogil:
        if self.draws == self.draws_end:
            self.refill()
        self.draws += 1
        return (self.draws - 1)[0]

    cdef int refill_lags(self) except -1 with gil:
        cdef int64_t n = min(self.capacity - self.n + 16, DRAWS_AT_ONCE)
        self.held_lags = np.ascontiguousarray(self.draw_lags(n), float)
        self.lags = <double *>pointer(self.held_lags, 8, n)
        self.lags_end = self.lags + n
        return 0

    cdef inline double drawn_lag(self) except? -1 nogil:
        if self.lags == self.lags_end:
            self.refill_lags()
        self.lags += 1
        return (self.lags - 1)[0]

    cdef inline int add(self, double time, int32_t type, int32_t sequence) except -1 nogil:
        if self.n == self.capacity:
            self.grow(self.capacity + self.capacity // 2 + 16)
        self.times[self.n], self.types[self.n], self.sequences[self.n] = time, type, sequence
        if self.factors:
            self.weights[self.n] *= self.factor_at(time)
        self.n += 1
        return 0

    def branch(self, edge_start, targets, rates, children, double horizon, draw_lags=None, integrals=None):
        """Give every event its children, generation by generation.

        Source s has the edges from `edge_start[s]`. `children` is the running sum, within each source, of the edges'
        expected children within `horizon`. Laid end to end, all events' expected children form one line, and the
        children are a unit Poisson process on it: the place tells the parent and the edge. A lag is exponential with its
        edge's rate, unless `draw_lags(n)` is there to give n lags within the horizon, or `integrals`: the
        antiderivative of a spline, and each edge's slot in it.
        """
        cdef int64_t n_types = len(edge_start) - 1, parent = 0, edge, span, s
        cdef const int64_t *first = <int64_t *>pointer(edge_start, 8, n_types + 1)
        cdef const int32_t *target = <int32_t *>pointer(targets, 4, first[n_types])
        cdef const double *rate = <double *>pointer(rates, 8, first[n_types])
        cdef const double *running = <double *>pointer(children, 8, first[n_types])
        totals = empty(n_types)
        cdef double *total = <double *>pointer(totals, 8, n_types)
        cdef double place, weight = 1, lag, spot
        for s in range(n_types):
            total[s] = running[first[s + 1] - 1] if first[s + 1] > first[s] else 0
        cdef spline_t spline
        cdef const int64_t *slot = NULL
        cdef double longest = horizon
        if integrals is not None:
            read_spline(integrals[0], &spline)
            slot, longest = <int64_t *>pointer(integrals[1], 8, first[n_types]), min(horizon, integrals[0].reach)
        cdef bint has_lags = draw_lags is not None
        self.draw_lags, self.lags, self.lags_end = draw_lags, NULL, NULL
        cdef bint all_alike = n_types == 1 and not self.weights and total[0] > 0
        with nogil:
            place = 0
            while True:
                place += self.exponential()
                if all_alike:  # then a division finds the parent, with no branch to guess
                    parent = <int64_t>min(place / total[0], self.n)
                    spot = place - parent * total[0]
                else:
                    while parent < self.n:
                        weight = self.weights[parent] if self.weights else 1
                        if place < weight * total[self.types[parent]]:
                            break
                        place -= weight * total[self.types[parent]]
                        parent += 1
                    spot = place / weight if self.weights else place
                if parent == self.n:
                    break
                edge = first[self.types[parent]]
                span = first[self.types[parent] + 1] - edge
                while span > 1:
                    edge += span // 2 * (running[edge + span // 2 - 1] <= spot)
                    span -= span // 2
                if slot:
                    spot = exp(-self.exponential()) * value_at(&spline, slot[edge], longest)
                    lag = min(lag_of_level(&spline, slot[edge], spot), longest)
                else:
                    lag = self.drawn_lag() if has_lags else self.exponential() / rate[edge]
                if lag > horizon:
                    lag = fmod(lag, horizon)  # which leaves an exponential cut off at the horizon
                if self.times[parent] + lag <= self.ends[self.sequences[parent]]:
                    self.add(self.times[parent] + lag, target[edge], self.sequences[parent])
                    if self.parent_of:
                        self.record(parent)

    def thin(self, const int64_t[::1] edge_start, const int64_t[::1] cells, const double[::1] heights,
             const double[::1] cell_rates, const int32_t[::1] cell_targets):
        """Ogata's thinning for the descendants of the given events, which are in the order of sequence and time.

        Edges with the same target and rate add to one cell, and cells come in the order of their targets. Between events
        the positive cells only fall, so their present sum bounds the intensity; the bound is renewed at every candidate.
        """
        cdef double[::1] levels = np.zeros(len(cell_rates))
        cdef int64_t n_roots = self.n, root = 0, latest, cell, edge, n_cells = len(cell_rates)
        cdef int32_t sequence = -1
        cdef bint ends_target
        cdef double time = 0, bound = 0, candidate, arrival, level, spot
        with nogil:
            while True:
                arrival = self.times[root] if root < n_roots and self.sequences[root] == sequence else INFINITY
                candidate = time + self.exponential() / bound if bound > 0 else INFINITY
                if sequence < 0 or min(candidate, arrival) > self.ends[sequence]:
                    if root == n_roots:
                        break
                    sequence, time, bound = self.sequences[root], self.times[root], 0
                    levels[:] = 0
                    continue
                spot, latest, level = bound * exp(-self.exponential()), -1, 0
                bound = 0
                for cell in range(n_cells):
                    levels[cell] *= exp(-cell_rates[cell] * (min(candidate, arrival) - time))
                    level += levels[cell]
                    bound += max(levels[cell], 0)
                    ends_target = cell + 1 == n_cells or cell_targets[cell + 1] != cell_targets[cell]
                    if latest < 0 and candidate < arrival and spot < level and ends_target:
                        latest = self.n
                        self.add(candidate, cell_targets[cell], sequence)
                if arrival <= candidate:
                    latest = root
                    root += 1
                time = min(candidate, arrival)
                if latest >= 0:
                    for edge in range(edge_start[self.types[latest]], edge_start[self.types[latest] + 1]):
                        level = heights[edge] * (self.weights[latest] if self.weights else 1)
                        levels[cells[edge]] += level
                        bound += max(level, 0)

    def thin_spline(self, const int64_t[::1] edge_start, const int32_t[::1] targets, const int64_t[::1] slots,
                    const double[::1] heights, spline, const double[:, ::1] ceilings):
        """The same where edges are slots of a spline, at a cost that grows with the events within its reach.

        From each piece on, an event of weight 1 adds no more than `ceilings[type, piece]` to all intensities together.
        """
        cdef spline_t kernel
        read_spline(spline, &kernel)
        cdef double reach = spline.reach, time = 0, bound = 0, candidate, arrival, spot, weight, lag
        cdef int64_t n_roots = self.n, root = 0, at, event, edge, parent
        cdef int32_t sequence = -1
        cdef list active = []  # the events within reach, in the order of time
        while True:
            arrival = self.times[root] if root < n_roots and self.sequences[root] == sequence else INFINITY
            candidate = time + self.exponential() / bound if bound > 0 else INFINITY
            if sequence < 0 or min(candidate, arrival) > self.ends[sequence]:
                if root == n_roots:
                    return
                sequence, time, bound, active = self.sequences[root], self.times[root], 0, []
                continue
            time, spot, parent = min(candidate, arrival), bound * exp(-self.exponential()), -1
            for at in range(len(active) if candidate < arrival else 0):
                event = active[at]
                weight, lag = self.weights[event] if self.weights else 1, time - self.times[event]
                for edge in range(edge_start[self.types[event]], edge_start[self.types[event] + 1]):
                    spot -= weight * heights[edge] * value_at(&kernel, slots[edge], lag)
                    if spot < 0:
                        parent = event
                        break
                if parent >= 0:
                    active.append(self.n)
                    self.add(time, targets[edge], sequence)
                    break
            if arrival <= candidate:
                active.append(root)
                root += 1
            while active and time - self.times[<int64_t>active[0]] > reach:
                del active[0]
            bound = 0
            for event in active:
                weight = self.weights[event] if self.weights else 1
                bound += weight * ceilings[self.types[event], piece_of(&kernel, time - self.times[event])]

    def keep_parents(self, of_roots):
        """Before `branch`: record each event's parent, by its place of birth. The given events get these entries."""
        self.held_parents = of_roots
        self.make_room_for_parents()

    cdef int make_room_for_parents(self) except -1 with gil:
        self.held_parents = np.resize(np.asarray(self.held_parents, np.int64), self.capacity)
        self.parent_of, self.n_parents = <int64_t *>pointer(self.held_parents, 8, self.capacity), self.capacity
        return 0

    cdef int record(self, int64_t parent) except -1 nogil:
        """The parent of the latest event."""
        if self.n > self.n_parents:
            self.make_room_for_parents()
        self.parent_of[self.n - 1] = parent
        return 0

    def parents(self):
        """After `keep_parents`, in the order of birth."""
        return self.held_parents[: self.n]

    def events(self):
        """The times, types and sequences, in the order of birth."""
        return tuple(array[: self.n] for array in self.arrays[:3])

    def ordered(self, double start, double end):
        """The times and types in the order of sequence and time; each event's place of birth; and the offsets.

        One vectorised sort of integers does nearly all of it: each holds a rounded position above its own index.
        """
        cdef int64_t n = self.n, n_sequences = len(self.held_ends), i, at, born, shift = int(n).bit_length()
        cdef int64_t time_bits = max(63 - shift - int(n_sequences).bit_length(), 0)
        cdef double scale = ldexp(0.999, time_bits) / (end - start)
        keys, times, types, offsets = empty(n, UINT64), empty(n), empty(n, INT32), np.zeros(n_sequences + 1, np.int64)
        cdef uint64_t *key = <uint64_t *>pointer(keys, 8, n)
        cdef double *time = <double *>pointer(times, 8, n)
        cdef int32_t *type = <int32_t *>pointer(types, 4, n)
        cdef int64_t *offset = <int64_t *>pointer(offsets, 8, n_sequences + 1)
        cdef uint64_t index_bits = (<uint64_t>1 << shift) - 1
        for i in range(n):
            key[i] = (<uint64_t>self.sequences[i] << time_bits | <int64_t>((self.times[i] - start) * scale)) << shift | i
        keys.sort()
        with nogil:
            for i in range(n):
                born, at = key[i] & index_bits, i
                offset[(key[i] >> shift >> time_bits) + 1] = i + 1
                while at and time[at - 1] > self.times[born] and self.sequences[key[at - 1]] == self.sequences[born]:
                    time[at], type[at], key[at] = time[at - 1], type[at - 1], key[at - 1]
                    at -= 1
                time[at], type[at], key[at] = self.times[born], self.types[born], born
            for i in range(n_sequences):
                offset[i + 1] = max(offset[i + 1], offset[i])
        return times, types, keys, offsets
