"""The wait for the next event: the excitation that each event leaves, and the mean wait under it."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN, exp, expm1, fabs, ilogb, ldexp
from libc.stdint cimport int32_t, int64_t

from pointproc._ext.signals cimport hear_signals

cdef enum:
    NODES = 6  # of the Gauss-Legendre rule within a panel
    KEPT_LENGTHS = 64  # of panels, whose exponentials are kept. The lengths are powers of 2

cdef double VANISHED = 1e-290  # a level below this is set to 0, since subnormal numbers are slow
cdef double NEGLIGIBLE = 1e-12  # a chance of still waiting, or the share of the excitation that is still to come
cdef double PANEL_EVENTS = 3.0  # expected in a first panel. With these, the rule's error is below 1e-9
cdef double PANEL_DECAYS = 2.0  # e-foldings in it of the fastest term

cdef double[NODES + 1] PLACES  # within a panel, as shares of it. The last is its end
cdef double[NODES] SHARES
_places, _weights = np.polynomial.legendre.leggauss(NODES)
PLACES[:], SHARES[:] = [*(_places + 1) / 2, 1.0], list(_weights / 2)


@cython.final
cdef class Levels:
    """Cells that events raise and time lowers, read at moments that come in the order of sequence and time.

    An event of type s adds its weight times `heights[edge]` to `cells[edge]`, for the edges from `edge_start[s]`. A cell
    falls at the rate `decays[terms[cell]]`, and is added to the column `columns[cell]` of a reading.
    """

    cdef const double[::1] times, weights, heights, decays
    cdef const int32_t[::1] types
    cdef const int64_t[::1] offsets, edge_start, cells, terms, columns
    cdef double[::1] levels, factors
    cdef int64_t n_columns, sequence, taken
    cdef double time

    def __init__(self, times, types, weights, offsets, edge_start, cells, heights, terms, columns, decays, n_columns):
        self.times, self.types, self.weights, self.offsets = times, types, weights, offsets
        self.edge_start, self.cells, self.heights = edge_start, cells, heights
        self.terms, self.columns, self.decays, self.n_columns = terms, columns, decays, n_columns
        self.levels, self.factors, self.sequence = np.zeros(len(terms)), np.zeros(len(decays)), -1

    cdef void fall_until(self, double time) noexcept nogil:
        cdef int64_t term, cell
        cdef double level
        if time > self.time:
            for term in range(self.decays.shape[0]):
                self.factors[term] = exp(self.decays[term] * (self.time - time))
            for cell in range(self.levels.shape[0]):
                level = self.levels[cell] * self.factors[self.terms[cell]]
                self.levels[cell] = level if fabs(level) > VANISHED else 0
            self.time = time

    def at(self, const double[::1] moments, const int32_t[::1] sequences, const int64_t[::1] stops):
        """[moment, column]: what the events of its sequence before the row `stops[moment]` leave. Calls carry on."""
        found = np.zeros((len(moments), self.n_columns))
        cdef double[:, ::1] readings = found
        cdef int64_t i, edge, cell, source
        cdef Py_ssize_t work = 0
        with nogil:
            for i in range(moments.shape[0]):
                if sequences[i] != self.sequence:
                    self.sequence, self.taken, self.time = sequences[i], self.offsets[sequences[i]], -INFINITY
                    self.levels[:] = 0
                while self.taken < stops[i]:
                    self.fall_until(self.times[self.taken])
                    source = self.types[self.taken]
                    for edge in range(self.edge_start[source], self.edge_start[source + 1]):
                        self.levels[self.cells[edge]] += self.weights[self.taken] * self.heights[edge]
                    self.taken += 1
                    hear_signals(&work, 1 + self.levels.shape[0])
                self.fall_until(moments[i])
                for cell in range(self.levels.shape[0]):
                    readings[i, self.columns[cell]] += self.levels[cell]
        return found


cdef struct wait_t:
    # A wait that has been followed for the time `lag`.
    double lag
    double survival  # the chance that it is not over
    double chance  # that it is: 1 - survival, to full precision
    double moment  # the mean of the waits that are over, times their chance


cdef inline void follow(wait_t *wait, double length, double chance, double moment, double survival) noexcept nogil:
    """Go on through a panel, within which a wait that starts there has this chance, moment and survival."""
    wait.moment += wait.survival * (wait.lag * chance + moment)
    wait.chance += wait.survival * chance
    wait.survival *= survival
    wait.lag += length


cdef inline void follow_steady(wait_t *wait, double length, double rate) noexcept nogil:
    """Go on at a constant rate. The length may be infinite."""
    if rate <= 0:
        wait.lag += length if length < INFINITY else 0
        return
    if length == INFINITY:
        follow(wait, 0, 1, 1 / rate, 0)
        return
    cdef double events = rate * length, chance = -expm1(-events), survival = exp(-events)
    cdef double moment = chance / events - survival if events > 1e-4 else events * (0.5 - events / 3)
    follow(wait, length, chance, length * moment, survival)


@cython.final
cdef class Background:
    """A rate that is `rates[j]` up to `changes[j]`, with one more rate for ever after, and the mean waits beside it."""

    cdef const double[::1] changes, rates
    cdef double[::1] chances, moments  # of a wait that starts at each change
    cdef int64_t n_changes

    def __init__(self, changes, rates):
        if len(rates) != len(changes) + 1:
            raise ValueError("There must be one rate more than there are changes.")
        self.changes, self.rates, self.n_changes = changes, rates, len(changes)
        self.chances, self.moments = np.zeros((2, self.n_changes))
        cdef wait_t wait
        cdef int64_t j
        for j in range(self.n_changes - 1, -1, -1):
            wait = wait_t(0, 1, 0, 0)
            self.finish(&wait, self.changes[j], j + 1, 1)
            self.chances[j], self.moments[j] = wait.chance, wait.moment

    cdef inline double until_change(self, double origin, double lag, int64_t j) noexcept nogil:
        return max(self.changes[j] - origin - lag, 0) if j < self.n_changes else INFINITY

    cdef void finish(self, wait_t *wait, double origin, int64_t j, double factor) noexcept nogil:
        """Follow a wait, which has reached the stretch j, to its end under the background alone."""
        follow_steady(wait, self.until_change(origin, wait.lag, j), factor * self.rates[j])
        if j < self.n_changes:
            follow(wait, 0, self.chances[j], self.moments[j], 0)

    def mean_waits(self, const double[::1] origins, const double[:, ::1] levels, const double[::1] decays,
                   const double[::1] factors=None):
        """The mean wait from each origin, given that it ends, if `levels[origin, term]` are added and then decay.

        A background without changes may be scaled by a factor for each origin.
        """
        cdef int64_t n = len(origins), n_terms = len(decays), i, j, term
        cdef bint has_factors = factors is not None
        if (levels.shape[0], levels.shape[1]) != (n, n_terms) or (has_factors and (self.n_changes or len(factors) != n)):
            raise ValueError("The levels, decays and factors do not fit the origins.")
        cdef const int64_t[::1] stretches = np.searchsorted(self.changes, origins, "right")
        cdef double[::1] means = np.empty(n)
        cdef Panels panels = Panels(decays)
        cdef double factor, room, length, least_mass
        cdef wait_t wait
        cdef Py_ssize_t work = 0
        with nogil:
            for i in range(n):
                wait, j, factor = wait_t(0, 1, 0, 0), stretches[i], factors[i] if has_factors else 1
                for term in range(n_terms):
                    panels.masses[term] = levels[i, term] / decays[term]
                least_mass = NEGLIGIBLE * min(panels.start(), 1)
                while panels.mass > least_mass and wait.survival > NEGLIGIBLE:
                    room = self.until_change(origins[i], wait.lag, j)
                    length = panels.follow(&wait, factor * self.rates[j], room)
                    j += length == room and j < self.n_changes
                    hear_signals(&work, NODES * (n_terms + 20))
                self.finish(&wait, origins[i], j, factor)
                means[i] = wait.moment / wait.chance if wait.chance > 0 else INFINITY
        return np.asarray(means)

    def mean_waits_tabulated(self, const double[::1] origins, const double[::1] lags, const double[:, ::1] added,
                             const double[::1] factors=None):
        """The same, if the rate `added[origin, k]` is added from `lags[k]` to the next of the lags, which start at 0."""
        cdef int64_t n = len(origins), n_steps = len(lags) - 1, i, j, k
        cdef bint has_factors = factors is not None
        if (added.shape[0], added.shape[1]) != (n, n_steps) or (has_factors and (self.n_changes or len(factors) != n)):
            raise ValueError("The added rates, lags and factors do not fit the origins.")
        cdef const int64_t[::1] stretches = np.searchsorted(self.changes, origins, "right")
        cdef double[::1] means = np.empty(n)
        cdef double factor, room, step
        cdef wait_t wait
        cdef Py_ssize_t work = 0
        with nogil:
            for i in range(n):
                wait, j, k, factor = wait_t(0, 1, 0, 0), stretches[i], 0, factors[i] if has_factors else 1
                while k < n_steps and wait.survival > NEGLIGIBLE:
                    room, step = self.until_change(origins[i], wait.lag, j), max(lags[k + 1] - wait.lag, 0)
                    follow_steady(&wait, min(room, step), factor * self.rates[j] + added[i, k])
                    j += room < step
                    k += not room < step
                    hear_signals(&work, 20)
                self.finish(&wait, origins[i], j, factor)
                means[i] = wait.moment / wait.chance if wait.chance > 0 else INFINITY
        return np.asarray(means)


@cython.final
cdef class Panels:
    """Quadrature of a wait under exponential terms. Panels double with the lag, so a few serve for any time scale."""

    cdef const double[::1] decays
    cdef double[::1] masses  # each term's integral from the present lag on
    cdef double mass, shortest, expected  # the sum of their sizes; the first panel's length; the events expected so far
    cdef double[:, :, ::1] spent  # [length, node, term]: the share of a mass that is spent by a node
    cdef double[::1] lengths  # for which `spent` is filled. The last is for lengths that are no power of 2

    def __init__(self, decays):
        self.decays, self.masses = decays, np.zeros(len(decays))
        self.spent, self.lengths = np.empty((KEPT_LENGTHS + 1, NODES + 1, len(decays))), np.full(KEPT_LENGTHS + 1, NAN)

    cdef double start(self) noexcept nogil:
        """Begin a wait under the present `masses`, and give their size."""
        cdef int64_t term
        self.mass, self.shortest, self.expected = 0, INFINITY, 0
        for term in range(self.masses.shape[0]):
            self.mass += fabs(self.masses[term])
        for term in range(self.masses.shape[0]):
            if fabs(self.masses[term]) > NEGLIGIBLE * self.mass:
                self.shortest = min(self.shortest, PANEL_DECAYS / self.decays[term])
        return self.mass

    cdef int64_t fill(self, double length, bint is_power) noexcept nogil:
        cdef int64_t row = ilogb(length) & (KEPT_LENGTHS - 1) if is_power else KEPT_LENGTHS, node, term
        if self.lengths[row] != length:
            self.lengths[row] = length
            for node in range(NODES + 1):
                for term in range(self.decays.shape[0]):
                    self.spent[row, node, term] = -expm1(-self.decays[term] * length * PLACES[node])
        return row

    cdef double integral(self, int64_t row, int64_t node, double rate) noexcept nogil:
        cdef double total = rate * self.lengths[row] * PLACES[node]
        cdef int64_t term
        for term in range(self.masses.shape[0]):
            total += self.masses[term] * self.spent[row, node, term]
        return total

    cdef double follow(self, wait_t *wait, double rate, double room) noexcept nogil:
        """Go on through one panel of at most the length `room`, beside a constant rate, and give its length."""
        cdef int64_t term, node, row
        cdef double intensity = rate, allowed = PANEL_EVENTS + self.expected, events, moment = 0
        for term in range(self.masses.shape[0]):
            intensity += self.masses[term] * self.decays[term]
        cdef double length = max(self.shortest, wait.lag)
        length = ldexp(1, ilogb(allowed / intensity if intensity * length > allowed else length))
        while True:  # a kernel that rises may bring more events than the present intensity tells
            row = self.fill(min(length, room), length < room)
            events = self.integral(row, NODES, rate)
            if not events > 2 * allowed:
                break
            length /= 2
        length = min(length, room)
        for node in range(NODES):
            moment += SHARES[node] * expm1(events - self.integral(row, node, rate))
        follow(wait, length, -expm1(-events), length * moment * exp(-events), exp(-events))
        self.mass, self.expected = 0, self.expected + max(events, 0)
        for term in range(self.masses.shape[0]):
            self.masses[term] *= 1 - self.spent[row, NODES, term]
            self.mass += fabs(self.masses[term])
        return length
