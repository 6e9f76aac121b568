"""Sweeps over the events of a Hawkes process. `src/sweep.h` states the sums; this file cuts them into tasks.

The cuts depend on the data alone and the parts are added in order, so results do not depend on the threads.
"""

import os

import numpy as np

from libc.math cimport INFINITY, exp
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy, memset

from pointproc._ext cimport threads
from pointproc._ext.buffers cimport pointer
from pointproc._ext.loops cimport (
    bank_t, is_long_mixture, loops_t, moments_t, n_cells, n_features, n_sources, sweep_loops, sweep_t, track_t
)
from pointproc._ext.sweep_inputs cimport LEAST_CHUNK, MOST_CHUNKS, Bank, Design, Track, first_after, same_sequence


cdef enum:
    APART = 16  # doubles between the sums of two tasks, so that they share no cache line
    MOST_PARTIAL_SUMS = 1 << 22  # doubles, over all chunks
    LARGEST_DESIGN = 1 << 24  # doubles, for one solve; an objective, which lives longer, may take twice as many
    WIDEST_DESIGN = 12  # features of single exponentials; with more, one solve has too few sweeps to repay the writing
    TASK_WORK = 1 << 30  # multiplications: about a tenth of a second, after which Ctrl-C is heard

cdef double FORGOTTEN = 750  # exp(-FORGOTTEN) is 0
cdef double RECENT = 80  # exp(-RECENT) of an event, even of 1e9 of them, is lost in rounding beside FRESH
cdef double FRESH = 1e-9
cdef const loops_t *loops
cdef object zeros = np.zeros, empty = np.empty, ascontiguousarray = np.ascontiguousarray, INT64 = np.dtype(np.int64)


def instruction_sets():
    """The instruction sets that this processor can run, from the slowest."""
    names = []
    while sweep_loops(len(names)):
        names.append(sweep_loops(len(names)).name.decode())
    return names


def use(name=None):
    """Run the loops of this instruction set from now on, if one is named. Returns the one in use."""
    global loops
    if name is not None:
        if name not in instruction_sets():
            raise ValueError(f"POINTPROC_SIMD must be one of {instruction_sets()} on this processor, but is {name!r}.")
        loops = sweep_loops(instruction_sets().index(name))
    return loops.name.decode()


use(os.environ.get("POINTPROC_SIMD") or instruction_sets().pop())


cdef int add_state(const track_t *track, const bank_t *bank, int64_t begin, int64_t end, double time,
                   double *state) noexcept nogil:
    """Add to zeros what the events in [begin, end) that share the last one's sequence leave at `time`."""
    cdef int64_t k, s, n = bank.n_types
    cdef bint is_fresh
    cdef track_t one_sequence = track[0]
    cdef moments_t job = moments_t(begin, end, n > 1, 0, &time, NULL, NULL, NULL)
    one_sequence.sequences = NULL
    if is_long_mixture(bank):
        job.begin, job.decayed = first_after(track, begin, end, -INFINITY), state
        return loops.mixture_moments(&one_sequence, &job, bank.rates, bank.n_components, 2)
    for k in range(bank.n_components):
        job.rate, job.decayed = bank.rates[k], state + 2 * k * n
        job.lagged = job.decayed + n if bank.slopes else NULL
        job.begin, job.end = first_after(track, begin, end, earlier_by(RECENT / job.rate, time)), end
        loops.moments(&one_sequence, &job)
        is_fresh = not track.weights
        for s in range(n):
            is_fresh &= job.decayed[s] > FRESH
        if not is_fresh:
            job.begin, job.end = first_after(track, begin, end, earlier_by(FORGOTTEN / job.rate, time)), job.begin
            loops.moments(&one_sequence, &job)
    return 0


cdef inline double earlier_by(double lag, double time) noexcept nogil:
    """At least that much earlier, however the difference is rounded."""
    return time - lag - abs(time) * 1e-15


def state_at(double time, times, types, weights, rates, int64_t n_types, bint with_lags=False):
    """[rate, 2, type]: sums of weight * exp(-rate * lag) over sorted events, and `with_lags` of lag times that."""
    cdef int64_t n = len(times)
    cdef track_t track
    cdef bank_t bank
    cdef int failed
    memset(&track, 0, sizeof(track))
    memset(&bank, 0, sizeof(bank))
    track.times, track.weights = <double *>pointer(times, 8, n), <double *>pointer(weights, 8, n)
    track.types = <int32_t *>pointer(types, 4, n)
    bank.n_types, bank.n_components = n_types, len(rates)
    bank.rates = <double *>pointer(rates, 8, bank.n_components)
    bank.slopes = bank.rates if with_lags else NULL
    state = zeros((bank.n_components, 2, n_types))
    cdef double *out = <double *>pointer(state, 8, state.size)
    with nogil:
        failed = add_state(&track, &bank, 0, n, time, out)
    if failed:
        raise MemoryError
    return state


cdef struct tasks_t:
    # What the tasks of one call of a Sweeper share.
    void *sweeper
    double *out
    int64_t lanes, spacing  # each lane of events has sums of its own, this far apart
    const sweep_t *job
    const int64_t *groups  # of targets


cdef int state_task(void *tasks, int64_t index) noexcept nogil:
    return (<Sweeper>(<tasks_t *>tasks).sweeper).state_after(<tasks_t *>tasks, index)


cdef int integral_task(void *tasks, int64_t index) noexcept nogil:
    return (<Sweeper>(<tasks_t *>tasks).sweeper).integrate(<tasks_t *>tasks, index)


cdef int mixture_task(void *tasks, int64_t index) noexcept nogil:
    return (<Sweeper>(<tasks_t *>tasks).sweeper).integrate_mixture(<tasks_t *>tasks, index)


cdef int sweep_task(void *tasks, int64_t index) noexcept nogil:
    return (<Sweeper>(<tasks_t *>tasks).sweeper).sweep(<tasks_t *>tasks, index)


cdef class Sweeper:
    """Sums over a track's events for a bank, on up to `n_threads` threads.

    `before` is the state [component, 2, cell] that earlier events leave at `first_time`, that of the first event.
    It needs a track of one sequence.
    """

    cdef Track track
    cdef Bank bank
    cdef Design design
    cdef object before, carries
    cdef int64_t n_threads
    cdef double first_time

    def __init__(self, Track track, Bank bank, int64_t n_threads, before=None, double first_time=0):
        if track.n_types != bank.c.n_types or (track.c.type_start == NULL) != (bank.c.pair_start == NULL):
            raise ValueError("The track and the bank do not belong together.")
        self.track, self.bank, self.n_threads, self.before, self.first_time = track, bank, n_threads, before, first_time

    cdef int state_after(self, const tasks_t *tasks, int64_t chunk) noexcept nogil:
        """Put what this chunk's own events leave into the state of the next."""
        cdef const track_t *track = &self.track.c
        cdef int64_t cut = self.track.cuts[chunk + 1]
        if cut < self.track.n and same_sequence(track, cut, cut - 1):
            return add_state(track, &self.bank.c, self.track.cuts[chunk], cut, track.times[cut],
                             tasks.out + (chunk + 1) * tasks.spacing)
        return 0

    cdef object chunk_states(self):
        """The state at each chunk's first event: first what the chunk before leaves, then the running sum."""
        cdef Track track = self.track
        cdef int64_t n = self.bank.c.n_types, size = 2 * n * self.bank.c.n_components, chunk, k, s, at, earlier
        states = zeros(track.n_chunks * size)
        cdef double *out = <double *>pointer(states, 8, track.n_chunks * size)
        cdef double gap, fall
        if self.before is not None:
            memcpy(out, pointer(self.before, 8, size), 8 * size)
        cdef tasks_t tasks = tasks_t(<void *>self, out, 0, size, NULL, NULL)
        threads.run(state_task, &tasks, track.n_chunks - 1, self.n_threads)
        for chunk in range(1, track.n_chunks):
            at, earlier = track.cuts[chunk], track.cuts[chunk - 1]
            if at == track.n or not same_sequence(&track.c, at, earlier):
                continue
            gap = track.c.times[at] - track.c.times[earlier]
            for k in range(self.bank.c.n_components):
                fall = exp(-self.bank.c.rates[k] * gap)
                for s in range(chunk * size + 2 * k * n, chunk * size + 2 * k * n + n):
                    out[s] += fall * out[s - size]
                    out[s + n] += fall * (out[s + n - size] + gap * out[s - size])
        return states

    cdef void add_integrals(self, int64_t begin, int64_t end, int64_t own, const double *totals, int64_t n,
                            double *work, double *out) noexcept nogil:
        """Add to out[:n] the integrals over the windows of one component's kernels, started by these events."""
        cdef double rate = self.bank.c.rates[own], slope = self.bank.c.slopes[own] if self.bank.c.slopes else 0
        cdef double sign = 1
        cdef double *spent = work
        cdef moments_t job = moments_t(begin, end, n > 1, rate, self.track.ends, NULL, NULL, spent)
        cdef int64_t s
        if slope:
            job.lagged = work + n
        while job.until:
            memset(work, 0, 2 * n * 8)
            job.begin, job.end, job.decayed, job.spent = begin, end, NULL, spent
            if not self.track.c.sequences and sign < 0:
                job.end = first_after(&self.track.c, begin, end, self.track.starts[0])
            elif not self.track.c.sequences and totals:
                # Kernels that ended long before the window did are whole, so only the rest need a look.
                job.begin = first_after(&self.track.c, begin, end, earlier_by(RECENT / rate, job.until[0]))
                if job.begin > begin:
                    job.decayed, job.spent = spent, NULL
            loops.moments(&self.track.c, &job)
            for s in range(n):
                if job.decayed:
                    spent[s] = totals[s] - spent[s]
                out[s] += sign * (self.bank.c.scales[own] * spent[s] + slope * (spent[s] / rate - work[n + s])) / rate
            job.until, sign = self.track.starts if sign > 0 else NULL, -1

    cdef int integrate(self, const tasks_t *tasks, int64_t index) noexcept nogil:
        """One component's integrals in one lane, by cell."""
        cdef const bank_t *bank = &self.bank.c
        cdef const int64_t *type_start = self.track.c.type_start
        cdef bint own_rates = bank.n_columns > 1
        cdef int64_t n = bank.n_types, cells = n_cells(bank), cell, source
        cdef int64_t lane = index // bank.n_components, k = index % bank.n_components
        cdef double *work = tasks.out + tasks.lanes * tasks.spacing + index * (2 * n + APART)
        if not bank.pair_start:
            self.add_integrals(self.track.cuts[lane], self.track.cuts[lane + 1] if tasks.lanes > 1 else self.track.n, k,
                               self.track.totals, n, work, tasks.out + index * cells)
        for cell in range(cells if bank.pair_start else 0):
            source = bank.pair_source[cell] if own_rates else cell
            self.add_integrals(type_start[source], type_start[source + 1], k * cells + cell if own_rates else k,
                               self.track.totals + source, 1, work, tasks.out + k * cells + cell)
        return 0

    cdef int integrate_mixture(self, const tasks_t *tasks, int64_t chunk) noexcept nogil:
        """The same for all components of a long mixture, in one chunk."""
        cdef const bank_t *bank = &self.bank.c
        cdef double *out = tasks.out + chunk * tasks.spacing
        cdef double *early = out + tasks.lanes * tasks.spacing
        cdef int64_t begin = self.track.cuts[chunk], end = self.track.cuts[chunk + 1], k
        cdef moments_t job = moments_t(begin, end, False, 0, self.track.ends, NULL, NULL, out)
        cdef int failed = loops.mixture_moments(&self.track.c, &job, bank.rates, bank.n_components, 1)
        if self.track.starts:
            job.until, job.spent = self.track.starts, early
            failed |= loops.mixture_moments(&self.track.c, &job, bank.rates, bank.n_components, 1)
        for k in range(bank.n_components):
            out[k] = bank.scales[k] * (out[k] - early[k]) / bank.rates[k]
        return failed

    def integrals(self, baseline):
        """The integral of each feature over the windows, laid out as theta. `baseline` gives those of the pieces."""
        cdef Track track = self.track
        cdef const bank_t *bank = &self.bank.c
        cdef bint own_rates = bank.n_columns > 1
        cdef int64_t n = bank.n_types, cells = n_cells(bank), size = bank.n_components * cells
        cdef int64_t parts = track.n_chunks if track.c.sequences or is_long_mixture(bank) else 1, part, j, k, s, sources, pair
        by_cell, result = zeros(parts * size + parts * bank.n_components * (2 * n + APART)), zeros(self.bank.size)
        cdef double *sums = <double *>pointer(by_cell, 8, len(by_cell))
        cdef double *row = <double *>pointer(result, 8, self.bank.size)
        cdef const double *pieces = <double *>pointer(baseline, 8, bank.n_pieces)
        cdef tasks_t tasks = tasks_t(<void *>self, sums, parts, size, NULL, NULL)
        cdef int64_t n_threads = self.n_threads if track.n >= 2 * LEAST_CHUNK else 1
        if is_long_mixture(bank):
            threads.run(mixture_task, &tasks, parts, n_threads)
        else:
            threads.run(integral_task, &tasks, parts * bank.n_components, n_threads)
        with nogil:
            for part in range(1, parts):
                for s in range(size):
                    sums[s] += sums[part * size + s]
            for j in range(n):
                sources = n_sources(bank, j)
                for k in range(bank.n_components):
                    for s in range(sources):
                        pair = bank.pair_start[j] + s if bank.pair_start else s
                        pair = bank.pair_source[pair] if bank.pair_start and not own_rates else pair
                        row[(k * sources if bank.n_slots > 1 else 0) + s] += sums[k * cells + pair]
                memcpy(row + bank.n_slots * sources, pieces, 8 * bank.n_pieces)
                row += bank.n_slots * sources + bank.n_pieces
        return result

    cdef list target_groups(self, const sweep_t *job, int64_t lanes):
        """Cuts among the targets, such that no task is long and there are enough tasks for the threads."""
        cdef const bank_t *bank = &self.bank.c
        cdef int64_t j, size
        cdef double total = 0, done = 0, most
        work = empty(bank.n_types)
        cdef double *costs = <double *>pointer(work, 8, bank.n_types)
        for j in range(bank.n_types):
            size = job.chosen_start[j + 1] - job.chosen_start[j] if job.hessian else 1
            costs[j] = bank.n_components * n_sources(bank, j) * (64 if bank.pair_start else 4)
            if job.design and not job.places:
                costs[j] = 4 * n_features(bank, j)
            costs[j] = (size > 0) * self.track.counts[j] * (costs[j] + (0 if job.diagonal else size * size / 4))
            total += costs[j]
        most = <double>TASK_WORK * lanes
        if lanes < 4:
            most = min(most, max(total / MOST_CHUNKS * lanes, 1e7))
        if not bank.pair_start and (job.places or not job.design):
            # Each group passes over all events, which is to stay a small part of its work.
            most = max(most, min(500.0 * self.track.n * bank.n_components, total / 2 * lanes))
        cuts = [0]
        for j in range(bank.n_types - 1):
            done += costs[j]
            if done >= most:
                cuts.append(j + 1)
                done = 0
        return cuts + [bank.n_types]

    cdef int run(self, sweep_t *job, int64_t lanes, int64_t spacing) except -1:
        """Do the job in these lanes, whose outputs are `spacing` apart."""
        cdef Track track = self.track
        cdef const bank_t *bank = &self.bank.c
        # Another thread may replace what `self` holds while the GIL is released. The local name keeps the array alive.
        carries = self.carries
        if carries is None:
            carries = self.carries = self.before if bank.pair_start else self.chunk_states()
        job.carry_time, job.most_sources = self.first_time, self.bank.most_sources
        job.carry = <double *>pointer(carries, 8, track.n_chunks * 2 * n_cells(bank) * bank.n_components)
        cdef int64_t[2] all_targets = [0, bank.n_types]
        cdef tasks_t tasks = tasks_t(<void *>self, NULL, lanes, spacing, job, &all_targets[0])
        if track.n_chunks == 1 and track.n * self.bank.size < 1e7:
            return threads.run(sweep_task, &tasks, 1, 1)
        groups = np.array(self.target_groups(job, lanes), np.int64)
        tasks.groups = <int64_t *>pointer(groups, 8, len(groups))
        return threads.run(sweep_task, &tasks, lanes * (len(groups) - 1), self.n_threads)

    cdef bint is_worth_keeping(self, bint lasts) noexcept:
        cdef const bank_t *bank = &self.bank.c
        cdef double size = 0
        cdef int64_t j
        for j in range(bank.n_types):
            size += (self.track.counts[j] + 8) * n_features(bank, j)
        if bank.features or size > LARGEST_DESIGN * (2 if lasts else 1) or self.track.n > INT32_MAX:
            return False
        cdef bint are_dear = bank.pair_start or bank.n_components > bank.n_slots
        return lasts or are_dear or n_features(bank, 0) <= WIDEST_DESIGN

    cdef int keep_features(self, bint lasts) except -1:
        """Work out the features once, if that pays: for the few sweeps of a solve, or for the many if it `lasts`."""
        if self.design is not None or not self.is_worth_keeping(lasts):
            return 0
        cdef Design design = Design(self.track, self.bank)
        cdef int64_t n = self.track.n_types
        places = zeros((self.track.n_chunks, n + APART), INT64)
        if self.track.n_chunks > 1:
            places[:, :n] = self.track.scored_before_chunks()
        cdef sweep_t job
        memset(&job, 0, sizeof(job))
        job.design, job.places = &design.c, <int64_t *>pointer(places, 8, places.size)
        self.run(&job, self.track.n_chunks, n + APART)
        self.design = design
        return 0

    def sums(self, theta, bint gradient=True, curvature=None, intensity=None, given=None):
        """One array: the value by target; with `gradient` that; with `curvature` the Hessians.

        `curvature` is (chosen, chosen_start, hessian_start, diagonal), as in `sweep_t`.
        """
        cdef Track track = self.track
        cdef const bank_t *bank = &self.bank.c
        cdef int64_t n = bank.n_types, size = n + (self.bank.size if gradient else 0), lanes = track.n_chunks, lane, i
        cdef sweep_t job
        memset(&job, 0, sizeof(job))
        job.theta = <double *>pointer(theta, 8, self.bank.size)
        job.given = <double *>pointer(given, 8, track.n)
        job.intensity = <double *>pointer(intensity, 8, track.n, True)
        if curvature is not None:
            job.chosen_start = <int64_t *>pointer(curvature[1], 8, n + 1)
            job.hessian_start = <int64_t *>pointer(curvature[2], 8, n + 1)
            job.chosen = <int32_t *>pointer(curvature[0], 4, max(job.chosen_start[n], len(curvature[0])))
            job.diagonal = curvature[3]
            size += job.hessian_start[n]
            self.keep_features(lasts=False)
        cdef Design design = self.design
        job.design = NULL if design is None else &design.c
        while lanes > 1 and lanes * size > min(MOST_PARTIAL_SUMS, 8 * track.n):
            lanes //= 2
        cdef int64_t spacing = size + APART * (lanes > 1)
        result = zeros(lanes * spacing)
        job.value = <double *>pointer(result, 8, lanes * spacing)
        job.gradient = job.value + n if gradient else NULL
        job.hessian = job.gradient + self.bank.size if curvature is not None else NULL
        self.run(&job, lanes, spacing)
        if lanes == 1:
            return result
        with nogil:
            for lane in range(1, lanes):
                for i in range(size):
                    job.value[i] += job.value[lane * spacing + i]
        return result[:size]

    @property
    def has_long_mixture(self):
        return is_long_mixture(&self.bank.c)

    def gains_by_term(self, given):
        """For a long mixture: the log-likelihood's derivative in each term's scale, for a weight of 1.

        `given` holds the intensities. One sweep thus serves all the parameters that change only the scales.
        """
        rates = self.bank.arrays[0]
        bank = Bank(rates, np.ones(rates.shape), None, 1, len(rates), 0, None, None)
        cdef Sweeper by_term = Sweeper(self.track, bank, self.n_threads, self.before, self.first_time)
        by_term.carries = self.carries
        return by_term.sums(None, True, None, None, given)[1:] - by_term.integrals(zeros(0))

    def objective(self, places, cost, x):
        """(cost . theta - value, and its gradient in x), where theta[places] = x."""
        cdef int64_t size = self.bank.size, n = self.bank.c.n_types, i
        x = ascontiguousarray(x, float)
        if x.shape != (size,):
            raise ValueError(f"x must be [baseline, influence.ravel()], {size} numbers, but has shape {x.shape}.")
        theta, gradient = empty(size), empty(size)
        cdef const int64_t *place = <int64_t *>pointer(places, 8, size)
        cdef const double *costs = <double *>pointer(cost, 8, size)
        cdef const double *given = <double *>pointer(x, 8, size)
        cdef double *weights = <double *>pointer(theta, 8, size)
        cdef double *slopes = <double *>pointer(gradient, 8, size)
        cdef double value = 0
        for i in range(size):
            if not 0 <= given[i] < INFINITY:
                raise ValueError(f"x must be finite and not negative, but x[{i}] is {given[i]}.")
            weights[place[i]] = given[i]
            value += costs[place[i]] * given[i]
        self.keep_features(lasts=True)
        result = self.sums(theta)
        cdef const double *sums = <double *>pointer(result, 8, n + size)
        for i in range(n):
            value -= sums[i]
        for i in range(size):
            slopes[i] = costs[place[i]] - sums[n + place[i]]
        return value, gradient

    cdef int sweep(self, const tasks_t *tasks, int64_t index) noexcept nogil:
        """One lane's sums for one group of targets."""
        cdef int64_t lane = index % tasks.lanes, group = index // tasks.lanes, chunks = self.track.n_chunks // tasks.lanes
        cdef sweep_t job = tasks.job[0]
        job.begin, job.end = self.track.cuts[lane * chunks], self.track.cuts[(lane + 1) * chunks]
        job.first_target, job.end_target = tasks.groups[group], tasks.groups[group + 1]
        job.part, job.n_parts = lane, tasks.lanes
        if job.places:
            job.places += lane * tasks.spacing
        if job.value:
            job.value += lane * tasks.spacing
        if job.gradient:
            job.gradient += lane * tasks.spacing
        if job.hessian:
            job.hessian += lane * tasks.spacing
        if job.carry:
            job.carry += lane * chunks * 2 * self.bank.c.n_types * self.bank.c.n_components
        cdef bint has_events = job.begin < job.end or (job.design and not job.places)
        return loops.sweep(&self.track.c, &self.bank.c, &job) if has_events else 0
