"""Simulation of a Hawkes process with a link, by thinning. `src/nonlinear.h` states the model.

Over a short look ahead each term of a drive lies between its values at the two ends, since it is an exponential. The
link only rises, so the link of the sum of the greater values is a true bound, and a close one whatever the signs.
"""

import numpy as np

from libc.math cimport INFINITY, exp, fabs, log1p
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from pointproc._ext.buffers cimport pointer
from pointproc._ext.signals cimport hear_signals


cdef extern from "nonlinear.h":
    enum:
        EXP, MOST_TERMS

cdef enum:
    DRAWS_AT_ONCE = 1024

cdef double MOST_PROPOSALS = 4  # expected within one look ahead; a shorter one has a closer bound


class RunAway(Exception):
    """The load passed its limit, or the intensity all bounds. The argument is the time."""


cdef class Thinning:
    """Draws sequences one after another.

    `heights` is [source, term, target], and `of_latest` the same for what an event adds only until the next one.
    `levels` is [piece, target] and `rates` rise. `pieces[0]` holds up to `changes[0]`, and so on. `exponentials(n)`
    gives n unit exponentials, and `make_room(n, time)` may refuse to go on after n events.
    """

    cdef object arrays, exponentials, make_room, draws, times, types
    cdef int64_t link, n_types, n_terms, n_changes, n_drawn, n_events, capacity
    cdef const double *rates
    cdef const double *heights
    cdef const double *of_latest
    cdef const double *levels
    cdef const double *scales
    cdef const double *changes
    cdef const int32_t *pieces
    cdef const double *next_draws
    cdef double *drives  # [term, target]
    cdef double *latest  # the part of the drives that the next event ends
    cdef double *running  # [target]
    cdef double *event_times
    cdef int32_t *event_types
    cdef double[MOST_TERMS] falls

    def __init__(self, int64_t link, rates, heights, of_latest, levels, scales, changes, pieces, exponentials,
                 make_room):
        cdef int64_t n = len(scales), n_terms = len(rates)
        if not 0 < n_terms <= MOST_TERMS:
            raise ValueError(f"Expected 1 to {MOST_TERMS} rates, but got {n_terms}.")
        work = np.empty((2 * n_terms + 1) * n)
        self.arrays = rates, heights, of_latest, levels, scales, changes, pieces, work
        self.link, self.n_types, self.n_terms, self.n_changes = link, n, n_terms, len(changes)
        self.rates, self.scales = <double *>pointer(rates, 8, n_terms), <double *>pointer(scales, 8, n)
        self.heights = <double *>pointer(heights, 8, n * n_terms * n)
        self.of_latest = <double *>pointer(of_latest, 8, n * n_terms * n)
        self.levels = <double *>pointer(levels, 8, len(levels) * n)
        self.changes = <double *>pointer(changes, 8, self.n_changes)
        self.pieces = <int32_t *>pointer(pieces, 4, self.n_changes + 1)
        self.drives = <double *>pointer(work, 8, len(work), True)
        self.latest, self.running = self.drives + n_terms * n, self.drives + 2 * n_terms * n
        self.exponentials, self.make_room, self.n_drawn = exponentials, make_room, DRAWS_AT_ONCE
        self.times, self.types = np.empty(0), np.empty(0, np.int32)

    cdef double draw(self) except -1:
        if self.n_drawn == DRAWS_AT_ONCE:
            self.draws, self.n_drawn = self.exponentials(DRAWS_AT_ONCE), 0
            self.next_draws = <double *>pointer(self.draws, 8, DRAWS_AT_ONCE)
        self.n_drawn += 1
        return self.next_draws[self.n_drawn - 1]

    cdef int record(self, double time, int32_t code) except -1:
        if self.n_events == self.capacity:
            self.make_room(self.n_events, time)
            self.capacity += self.capacity // 2 + 256
            self.times, self.types = np.resize(self.times, self.capacity), np.resize(self.types, self.capacity)
            self.event_times = <double *>pointer(self.times, 8, self.capacity, True)
            self.event_types = <int32_t *>pointer(self.types, 4, self.capacity, True)
        self.event_times[self.n_events], self.event_types[self.n_events] = time, code
        self.n_events += 1
        return 0

    cdef void look_ahead(self, double lag) noexcept:
        cdef int64_t k
        for k in range(self.n_terms):
            self.falls[k] = exp(-self.rates[k] * lag)

    cdef double total(self, const double *levels, bint is_bound) noexcept:
        """All types' intensity now, or its bound over the look ahead. It leaves the running sum over the types."""
        cdef int64_t j, k
        cdef double drive, term, found = 0
        for j in range(self.n_types):
            drive = levels[j]
            for k in range(self.n_terms):
                term = self.drives[k * self.n_types + j]
                drive += max(term, term * self.falls[k]) if is_bound else term
            found += self.scales[j] * (exp(drive) if self.link == EXP else max(drive, 0.0) + log1p(exp(-fabs(drive))))
            self.running[j] = found
        return found

    cdef void move_ahead(self) noexcept:
        cdef int64_t j, k
        for k in range(self.n_terms):
            for j in range(self.n_types):
                self.drives[k * self.n_types + j] *= self.falls[k]
                self.latest[k * self.n_types + j] *= self.falls[k]

    def run(self, drives, latest, double start, double end, double load, double most_load):
        """Add a sequence that starts with these `drives` [term, target], of which the first event ends `latest`.

        The load is the number of events that the slowest term remembers. Returns the number of events in all so far.
        """
        cdef int64_t size = self.n_terms * self.n_types, change = 0, j, i
        cdef double time = start, ahead = end - start, edge, bound, lag, spot
        cdef const double *levels
        cdef Py_ssize_t work = 0
        memcpy(self.drives, pointer(drives, 8, size), 8 * size)
        memcpy(self.latest, pointer(latest, 8, size), 8 * size)
        while time < end:
            hear_signals(&work, 16 * size)
            while change < self.n_changes and self.changes[change] <= time:
                change += 1
            edge = min(self.changes[change], end) if change < self.n_changes else end
            levels = self.levels + self.pieces[change] * self.n_types
            ahead = min(ahead, edge - time)
            self.look_ahead(ahead)
            bound = self.total(levels, True)
            if not bound * ahead <= MOST_PROPOSALS:
                ahead /= 4
                if time + ahead == time:
                    raise RunAway(time)
                continue

            lag = self.draw() / bound if bound > 0 else INFINITY
            if lag >= ahead:
                time = edge if ahead == edge - time else time + ahead
                self.move_ahead()
                load *= self.falls[0]
                ahead *= 2
                continue
            time = min(time + lag, edge)
            self.look_ahead(lag)
            self.move_ahead()
            load *= self.falls[0]
            spot = bound * exp(-self.draw())
            if spot >= self.total(levels, False):
                continue

            j = 0
            while self.running[j] <= spot:
                j += 1
            self.record(time, j)
            for i in range(size):
                self.drives[i] += self.heights[j * size + i] + (self.of_latest[j * size + i] - self.latest[i])
                self.latest[i] = self.of_latest[j * size + i]
            load += 1
            if load > most_load:
                raise RunAway(time)
        return self.n_events

    def events(self):
        """The times and types of all sequences."""
        return self.times[:self.n_events].copy(), self.types[:self.n_events].copy()
