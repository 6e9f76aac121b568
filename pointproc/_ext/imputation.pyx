"""A Markov chain over the times of a Hawkes process, each of which is known only to lie within its tick.

A sweep draws each event's parent, and the exponential term through which it came, and then the times given that forest.
An event moves together with its descendants in the same tick, so tight clusters do not hold each other in place.
Random numbers depend on a position's key and the sweep's number alone.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, exp, expm1, fabs, log, log1p
from libc.stdint cimport int32_t, int64_t, uint64_t

from pointproc._ext.buffers cimport pointer
from pointproc._ext.splitmix cimport next_uniform, scrambled

cdef enum:
    NOBODY = -1
    MOST_REJECTIONS = 200  # of a parent under a kernel with negative terms
    PARENTS = 0  # the stages of a sweep, each with random numbers of its own
    SWAPS = 1
    MOVES = 2
    N_STAGES = 3

cdef double FADED = 36  # a rate times a lag at which an exponential is lost in the rounding error
cdef double FLAT = 1e-3  # a rate times a tick at which an exponential is level within the tick
cdef double MANY = 30  # a Poisson count with a greater mean is taken at its mean
cdef double TOUCHING = 0.02  # share of a tick by which the next may overlap it, through the rounding of floats


cdef inline double clipped(double x, double low, double high) noexcept nogil:
    return min(max(x, low), high)


@cython.final
cdef class Sampler:
    """The chain over one block of events, which changes `times` and `rows` in place.

    By position, in the order of sequence and time: `times`; `rows`, the event that stands there; `keys`; and `ends`,
    the end of the window. `offsets` bound the sequences, and `ticks` the runs of positions that can change places.
    By row: the `types`, and the limits `lows` and `highs` of the time.
    """

    cdef object held, held_model
    cdef int64_t n, n_sequences, n_ticks, n_types, n_terms
    cdef uint64_t stream, random
    cdef bint is_signed
    cdef double *times
    cdef int64_t *rows
    cdef const int64_t *keys
    cdef const int64_t *offsets
    cdef const int64_t *ticks
    cdef const double *ends
    cdef const double *lows
    cdef const double *highs
    cdef const int32_t *types

    # The model, as `set_model` tells.
    cdef const int64_t *edge_start
    cdef const int32_t *edge_source
    cdef const int64_t *edge_cell
    cdef const double *heights
    cdef const double *log_heights
    cdef const int64_t *cell_start
    cdef const double *rates
    cdef const double *masses
    cdef const double *weights
    cdef const double *log_weights
    cdef const double *log_levels
    cdef const double *slopes

    # A cell's state is the sum of weight * exp(-rate * lag) over its source's events, for each term.
    cdef double *states
    cdef double *state_times
    cdef double *past_states  # just after each event of the source, from `past_start[cell]` on
    cdef int64_t *past_start
    cdef int64_t *members  # the positions of each type, from `type_start[type]` on
    cdef int64_t *type_start
    cdef int64_t *n_seen

    # The forest, by position.
    cdef int64_t *parents
    cdef int64_t *terms
    cdef int64_t *first_child
    cdef int64_t *next_sibling
    cdef double *room_up
    cdef double *room_down
    cdef double *pulls
    cdef double *shifts

    def __init__(self, times, rows, keys, ends, offsets, ticks, types, lows, highs, int64_t n_types):
        cdef int64_t n = len(times)
        self.held = [times, rows, keys, ends, offsets, ticks, types, lows, highs]
        self.n, self.n_sequences, self.n_ticks, self.n_types = n, len(offsets) - 1, len(ticks) - 1, n_types
        self.times, self.rows = <double *>pointer(times, 8, n, True), <int64_t *>pointer(rows, 8, n, True)
        self.keys, self.ends = <int64_t *>pointer(keys, 8, n), <double *>pointer(ends, 8, n)
        self.offsets = <int64_t *>pointer(offsets, 8, len(offsets))
        self.ticks = <int64_t *>pointer(ticks, 8, len(ticks))
        self.types = <int32_t *>pointer(types, 4, n)
        self.lows, self.highs = <double *>pointer(lows, 8, n), <double *>pointer(highs, 8, n)

        self.type_start = <int64_t *>keep(self.held, np.r_[0, np.cumsum(np.bincount(types, minlength=n_types))])
        self.n_seen = <int64_t *>keep(self.held, np.empty(n_types))
        self.members = <int64_t *>keep(self.held, np.empty(5 * n))
        self.parents, self.terms = self.members + n, self.members + 2 * n
        self.first_child, self.next_sibling = self.members + 3 * n, self.members + 4 * n
        self.shifts = <double *>keep(self.held, np.empty(4 * n))
        self.room_up, self.room_down = self.shifts + n, self.shifts + 2 * n
        self.pulls = self.shifts + 3 * n

    def set_model(self, edge_start, edge_source, edge_cell, heights, cell_start, rates, masses, weights, levels, slopes):
        """Target j has the edges from `edge_start[j]`, in the order of their sources, with `heights[edge, term]`.

        A cell is a source with `rates[cell, term]`; source i has those from `cell_start[i]`. `masses[cell, term]` are
        its expected children. By row: the `weights`, and the baseline, `levels * exp(slopes * (time - low))`.
        """
        cdef int64_t n = self.n, n_edges = len(edge_source), n_terms = rates.shape[1], n_cells = len(rates)
        with np.errstate(divide="ignore"):
            logs = np.log(np.abs(heights)), np.log(weights), np.log(levels)
        held = [edge_start, edge_source, edge_cell, heights, cell_start, rates, masses, weights, slopes, logs]
        self.held_model, self.n_terms, self.is_signed = held, n_terms, (heights < 0).any()
        self.edge_start = <int64_t *>pointer(edge_start, 8, self.n_types + 1)
        self.edge_source = <int32_t *>pointer(edge_source, 4, n_edges)
        self.edge_cell = <int64_t *>pointer(edge_cell, 8, n_edges)
        self.heights = <double *>pointer(heights, 8, n_edges * n_terms)
        self.log_heights = <double *>pointer(logs[0], 8, n_edges * n_terms)
        self.cell_start = <int64_t *>pointer(cell_start, 8, self.n_types + 1)
        self.rates = <double *>pointer(rates, 8, n_cells * n_terms)
        self.masses = <double *>pointer(masses, 8, n_cells * n_terms)
        self.weights, self.log_weights = <double *>pointer(weights, 8, n), <double *>pointer(logs[1], 8, n)
        self.slopes, self.log_levels = <double *>pointer(slopes, 8, n), <double *>pointer(logs[2], 8, n)

        self.states = <double *>keep(held, np.empty(n_cells * n_terms))
        self.state_times = <double *>keep(held, np.empty(n_cells))
        self.past_start = <int64_t *>keep(held, np.empty(n_cells))
        cdef int64_t source, cell, size = 0
        for source in range(self.n_types):
            for cell in range(self.cell_start[source], self.cell_start[source + 1]):
                self.past_start[cell] = size
                size += (self.type_start[source + 1] - self.type_start[source]) * n_terms
        self.past_states = <double *>keep(held, np.empty(size))

    def sweep(self, uint64_t number):
        """Move every time once."""
        if self.held_model is None:
            raise RuntimeError("A sweep needs a model.")
        with nogil:
            self.stream = scrambled(N_STAGES * number + PARENTS + 1)
            self.draw_parents()
            self.stream = scrambled(N_STAGES * number + SWAPS + 1)
            self.swap_neighbours()
            self.stream = scrambled(N_STAGES * number + MOVES + 1)
            if self.is_signed:
                self.move_singly()
            else:
                self.move_families()
            self.sort()

    cdef inline void seed(self, int64_t i) noexcept nogil:
        self.random = scrambled(self.stream + <uint64_t>self.keys[i])

    cdef inline double uniform(self) noexcept nogil:
        return next_uniform(&self.random)

    # The parents, given the times.

    cdef void draw_parents(self) noexcept nogil:
        cdef int64_t sequence, i, first
        for i in range(self.n_types):
            self.n_seen[i] = 0
        for sequence in range(self.n_sequences):
            first = self.offsets[sequence]
            for i in range(first, self.offsets[sequence + 1]):
                self.seed(i)
                self.draw_parent(i, first)
                self.first_child[i] = NOBODY
                if self.parents[i] != NOBODY:
                    self.next_sibling[i] = self.first_child[self.parents[i]]
                    self.first_child[self.parents[i]] = i
                self.record(i, first)

    cdef inline bint has_members(self, int64_t source, int64_t first) noexcept nogil:
        """Whether this type has been seen in the sequence that begins at position `first`."""
        return self.n_seen[source] > 0 and self.members[self.type_start[source] + self.n_seen[source] - 1] >= first

    cdef inline double *state_at(self, int64_t cell, double time) noexcept nogil:
        cdef double *state = self.states + cell * self.n_terms
        cdef double fall, lag = time - self.state_times[cell]
        cdef int64_t term
        if lag > 0:
            self.state_times[cell] = time
            for term in range(self.n_terms):
                fall = self.rates[cell * self.n_terms + term] * lag
                state[term] = state[term] * exp(-fall) if fall < FADED and state[term] > 1e-200 else 0
        return state

    cdef inline void record(self, int64_t i, int64_t first) noexcept nogil:
        """Add this event to the states of its type."""
        cdef int64_t cell, term, row = self.rows[i], source = self.types[row], rank = self.n_seen[source]
        cdef bint goes_on = self.has_members(source, first)
        cdef double *state
        for cell in range(self.cell_start[source], self.cell_start[source + 1]):
            if not goes_on:
                self.state_times[cell] = self.times[i]
            state = self.state_at(cell, self.times[i])
            for term in range(self.n_terms):
                state[term] = self.weights[row] + (state[term] if goes_on else 0)
                self.past_states[self.past_start[cell] + rank * self.n_terms + term] = state[term]
        self.members[self.type_start[source] + rank] = i
        self.n_seen[source] = rank + 1

    cdef inline double scan(self, int64_t i, int64_t first, double limit, int64_t *found) noexcept nogil:
        """Add up the positive terms of the excitation at this event, until they pass `limit` at the term `found`."""
        cdef int64_t edge, term, target = self.types[self.rows[i]]
        cdef double total = 0
        cdef double *state
        for edge in range(self.edge_start[target], self.edge_start[target + 1]):
            if self.has_members(self.edge_source[edge], first):
                state = self.state_at(self.edge_cell[edge], self.times[i])
                for term in range(self.n_terms):
                    total += max(self.heights[edge * self.n_terms + term], 0) * state[term]
                    if total > limit:
                        found[0], found[1] = edge, term
                        return total
        found[0] = NOBODY
        return total

    cdef inline void draw_parent(self, int64_t i, int64_t first) noexcept nogil:
        """By rejection under the positive terms, if there are others."""
        cdef int64_t found[2]
        cdef int64_t edge, term, parent, _attempt
        cdef double lag, spot, excitation = self.scan(i, first, INFINITY, found), level = exp(self.log_level(i))
        self.parents[i] = NOBODY
        for _attempt in range(MOST_REJECTIONS):
            spot = self.uniform() * (excitation + level)
            if not spot < excitation:
                return
            self.scan(i, first, spot, found)
            edge, term = found[0], found[1]
            if edge == NOBODY:
                return
            parent = self.draw_member(edge, term, self.times[i], first)
            lag = self.times[i] - self.times[parent]
            if not self.is_signed or self.uniform() * self.kernel(edge, lag, True) < self.kernel(edge, lag, False):
                self.parents[i], self.terms[i] = parent, term
                return

    cdef inline int64_t draw_member(self, int64_t edge, int64_t term, double time, int64_t first) noexcept nogil:
        """An event of the edge's source, by its share of the state: the earliest up to which that passes a level."""
        cdef int64_t cell = self.edge_cell[edge], source = self.edge_source[edge]
        cdef const int64_t *members = self.members + self.type_start[source]
        cdef const double *past = self.past_states + self.past_start[cell] + term
        cdef double rate = self.rates[cell * self.n_terms + term]
        cdef double level = self.uniform() * self.states[cell * self.n_terms + term]
        cdef int64_t rank, at, below = -1, above = self.n_seen[source] - 1, step = 1
        while above - below > 1:  # steps that double, and then bisection
            rank = max(above - step, (below + above) // 2)
            at = members[rank]
            if at >= first and past[rank * self.n_terms] * exp(-rate * (time - self.times[at])) > level:
                above, step = rank, min(2 * step, self.n)
            else:
                below = rank
        return members[above]

    # The density of the forest and the times.

    cdef inline double log_level(self, int64_t i) noexcept nogil:
        cdef int64_t row = self.rows[i]
        return self.log_levels[row] + self.slopes[row] * (self.times[i] - self.lows[row])

    cdef double kernel(self, int64_t edge, double lag, bint only_positive) noexcept nogil:
        cdef int64_t term
        cdef double height, total = 0
        for term in range(self.n_terms):
            height = self.heights[edge * self.n_terms + term]
            if height > 0 or not only_positive:
                total += height * exp(-self.rates[self.edge_cell[edge] * self.n_terms + term] * lag)
        return max(total, 0)

    cdef inline int64_t edge_between(self, int64_t source, int64_t target) noexcept nogil:
        cdef int64_t middle, low = self.edge_start[target], high = self.edge_start[target + 1]
        while low < high:
            middle = (low + high) // 2
            if self.edge_source[middle] == source:
                return middle
            low, high = (middle + 1, high) if self.edge_source[middle] < source else (low, middle)
        return NOBODY

    cdef inline double log_birth(self, int64_t i) noexcept nogil:
        """The log rate at which this event comes from its parent, or from the baseline."""
        cdef int64_t parent = self.parents[i]
        if parent == NOBODY:
            return self.log_level(i)
        cdef int64_t edge = self.edge_between(self.types[self.rows[parent]], self.types[self.rows[i]])
        if edge == NOBODY:
            return -INFINITY
        cdef double lag = self.times[i] - self.times[parent], log_weight = self.log_weights[self.rows[parent]]
        if self.is_signed:
            return log_weight + log(self.kernel(edge, lag, False))
        cdef double rate = self.rates[self.edge_cell[edge] * self.n_terms + self.terms[i]]
        return log_weight + self.log_heights[edge * self.n_terms + self.terms[i]] - rate * lag

    cdef inline double late_children(self, int64_t i, bint as_pull) noexcept nogil:
        """The expected children after the window's end, which the likelihood does not charge for.

        With `as_pull` they are drawn, and the sum of their rates is returned: they then pull as other children do.
        """
        cdef int64_t at, row = self.rows[i], source = self.types[row]
        cdef double mean, rate, total = 0, lag = self.ends[i] - self.times[i], tick = self.highs[row] - self.lows[row]
        for at in range(self.cell_start[source] * self.n_terms, self.cell_start[source + 1] * self.n_terms):
            rate = self.rates[at]
            if rate * lag < FADED and rate * tick > FLAT:
                mean = self.weights[row] * self.masses[at] * exp(-rate * lag)
                total += rate * self.poisson(mean) if as_pull else mean
        return total

    cdef double poisson(self, double mean) noexcept nogil:
        if mean > MANY:
            return mean
        cdef double count = 0, left = mean + log(self.uniform())
        while left > 0:
            count, left = count + 1, left + log(self.uniform())
        return count

    cdef inline double log_family(self, int64_t i, int64_t left_out) noexcept nogil:
        """All of the log density that depends on the event at this position, but for the birth of one child."""
        cdef double total = self.log_birth(i) + self.late_children(i, False)
        cdef int64_t child = self.first_child[i]
        while child != NOBODY:
            if child != left_out:
                total += self.log_birth(child)
            child = self.next_sibling[child]
        return total

    # The times, given the parents.

    cdef void swap_neighbours(self) noexcept nogil:
        cdef int64_t tick, i
        for tick in range(self.n_ticks):
            for i in range(self.ticks[tick] + 1, self.ticks[tick + 1]):
                self.try_swap(i)

    cdef inline void try_swap(self, int64_t i) noexcept nogil:
        """Let an event and the one before it change places in the forest, which can turn a parent into a child."""
        cdef int64_t earlier = self.rows[i - 1], later = self.rows[i]
        if self.lows[earlier] != self.lows[later] or self.highs[earlier] != self.highs[later]:
            return
        if self.types[earlier] == self.types[later] and self.weights[earlier] == self.weights[later]:
            return
        cdef double before = self.log_family(i - 1, i) + self.log_family(i, NOBODY)
        self.rows[i - 1], self.rows[i] = later, earlier
        cdef double gain = self.log_family(i - 1, i) + self.log_family(i, NOBODY) - before
        self.seed(i)
        if not self.uniform() * (1 + exp(-gain)) < 1:  # Barker's rule, under which equals do not just alternate
            self.rows[i - 1], self.rows[i] = earlier, later

    cdef inline bint is_carried(self, int64_t i) noexcept nogil:
        """Whether this event moves with its parent, which could otherwise pass it."""
        if self.parents[i] == NOBODY:
            return False
        cdef int64_t row = self.rows[self.parents[i]]
        return self.lows[self.rows[i]] < self.highs[row] - TOUCHING * (self.highs[row] - self.lows[row])

    cdef inline double tilted(self, double slope, double low, double high) noexcept nogil:
        """A draw from the density exp(slope * x) between the limits."""
        cdef double share = self.uniform(), tilt = fabs(slope) * (high - low)
        if not high > low:
            return 0
        if tilt > 1e-9:
            share = -log1p(share * expm1(-tilt)) / tilt
            share = 1 - share if slope > 0 else share
        return low + share * (high - low)

    cdef void move_families(self) noexcept nogil:
        """From the last event to the first, draw the shift of each together with all that it carries.

        A child that stays behind pulls with its rate, and the parent holds back with the event's own.
        """
        cdef int64_t i, parent, row
        cdef double shift, least, rate
        for i in range(self.n):
            row = self.rows[i]
            self.room_up[i], self.room_down[i] = self.highs[row] - self.times[i], self.lows[row] - self.times[i]
            self.pulls[i] = 0
        for i in range(self.n - 1, -1, -1):
            self.seed(i)
            self.pulls[i] += self.late_children(i, True)
            parent = self.parents[i]
            rate = -self.slopes[self.rows[i]] if parent == NOBODY else self.parent_rate(i)
            least = self.room_down[i]
            if self.is_carried(i):
                least = max(least, self.times[parent] - self.times[i])
            shift = self.tilted(self.pulls[i] - rate, least, self.room_up[i])
            self.shifts[i] = shift
            if self.is_carried(i):
                self.room_up[parent] = min(self.room_up[parent], self.room_up[i] - shift)
                self.room_down[parent] = max(self.room_down[parent], self.room_down[i] - shift)
                self.pulls[parent] += self.pulls[i]
            elif parent != NOBODY:
                self.pulls[parent] += rate
        for i in range(self.n):
            if self.is_carried(i):
                self.shifts[i] += self.shifts[self.parents[i]]
            self.times[i] = clipped(self.times[i] + self.shifts[i], self.lows[self.rows[i]], self.highs[self.rows[i]])

    cdef inline double parent_rate(self, int64_t i) noexcept nogil:
        """Of the term through which this event came from its parent."""
        cdef int64_t edge = self.edge_between(self.types[self.rows[self.parents[i]]], self.types[self.rows[i]])
        return self.rates[self.edge_cell[edge] * self.n_terms + self.terms[i]]

    cdef void move_singly(self) noexcept nogil:
        """A Metropolis step for each time, between its parent and its children. It serves a kernel of any form."""
        cdef int64_t i, child
        cdef double low, high, time, before
        for i in range(self.n):
            low, high, time = self.lows[self.rows[i]], self.highs[self.rows[i]], self.times[i]
            if self.parents[i] != NOBODY:
                low = max(low, self.times[self.parents[i]])
            child = self.first_child[i]
            while child != NOBODY:
                high, child = min(high, self.times[child]), self.next_sibling[child]
            self.seed(i)
            before = self.log_family(i, NOBODY)
            self.times[i] = low + self.uniform() * (high - low)
            if log(self.uniform()) > self.log_family(i, NOBODY) - before:
                self.times[i] = time

    cdef void sort(self) noexcept nogil:
        """Shell's sort of each tick."""
        cdef int64_t tick, first, end, gap, i, j, row
        cdef double time
        for tick in range(self.n_ticks):
            first, end, gap = self.ticks[tick], self.ticks[tick + 1], 1
            while 9 * gap < end - first:
                gap = 3 * gap + 1
            while gap:
                for i in range(first + gap, end):
                    time, row, j = self.times[i], self.rows[i], i
                    while j - gap >= first and self.times[j - gap] > time:
                        self.times[j], self.rows[j] = self.times[j - gap], self.rows[j - gap]
                        j -= gap
                    self.times[j], self.rows[j] = time, row
                gap //= 3


cdef void *keep(list held, array) except? NULL:
    """The data of an array of 8-byte numbers, which `held` keeps alive."""
    held.append(array)
    return <void *>pointer(array, 8, len(array))
