"""Kernels that are splines: their values, their sums over earlier events, likeliest parents, and expected counts.

Events come as `(times, sequences, weights, scored, type_start)`, in the order of type, sequence and time. All but the
first and the last may be None. Target j has the sources `pair_source[pair_start[j]:pair_start[j + 1]]`.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t

from pointproc._ext cimport threads
from pointproc._ext.buffers cimport pointer
from pointproc._ext.spline_header cimport (
    add_lag_sums, lag_of_level, piece_of, read_spline, run_t, spline_t, value_in
)

cdef enum:
    TASK_TARGETS = 16384  # the cuts depend on the data alone, so results do not depend on the threads
    FEW_CANDIDATES = 32  # for a parent, which are then all looked at
    SIGNAL_STEPS = 1024  # between two looks for Ctrl-C
    MOST_ROUNDS = 10000  # of generations within one step of the renewal equation


def values(spline, const double[::1] lags):
    """[lag, slot]"""
    cdef spline_t c
    read_spline(spline, &c)
    found = np.zeros((len(lags), c.n_slots))
    cdef double[:, ::1] out = found
    cdef int64_t i, piece, slot
    with nogil:
        for i in range(len(lags)):
            if c.knots[0] <= lags[i] <= c.knots[c.n_pieces]:
                piece = piece_of(&c, lags[i])
                for slot in range(c.live[2 * piece], c.live[2 * piece + 1]):
                    out[i, slot] = value_in(&c, piece, slot, lags[i])
    return found


def lags_of_levels(spline, const int64_t[::1] slots, const double[::1] levels):
    """Where each of these slots, which only rise, reaches its level."""
    cdef spline_t c
    read_spline(spline, &c)
    found = np.empty(len(levels))
    cdef double[::1] out = found
    cdef int64_t i
    with nogil:
        for i in range(len(levels)):
            out[i] = lag_of_level(&c, slots[i], levels[i])
    return found


cdef struct typed_t:
    run_t events
    const int64_t *type_start


cdef int read_events(tuple arrays, rows, typed_t *out) except -1:
    times, sequences, weights, scored, type_start = arrays
    cdef int64_t n = len(times)
    out.events.n = n
    out.events.times = <double *>pointer(times, 8, n)
    out.events.sequences = <int32_t *>pointer(sequences, 4, n)
    out.events.weights = <double *>pointer(weights, 8, n)
    out.events.scored = <uint8_t *>pointer(scored, 1, n)
    out.events.rows = <int64_t *>pointer(rows, 8, n)
    out.type_start = <int64_t *>pointer(type_start, 8, len(type_start))
    return 0


cdef inline run_t part(const run_t *whole, int64_t begin, int64_t end) noexcept nogil:
    cdef run_t run = whole[0]
    run.n = end - begin
    run.times += begin
    run.sequences += begin if run.sequences else 0
    run.weights += begin if run.weights else 0
    run.scored += begin if run.scored else 0
    run.rows += begin if run.rows else 0
    return run


cdef struct job_t:
    spline_t spline
    typed_t targets, sources
    const int64_t *pair_start
    const int32_t *pair_source
    const int64_t *tasks  # [task][3]: the target's type, and the range of its events
    double *out
    int64_t width


cdef int sum_task(void *context, int64_t index) noexcept nogil:
    cdef job_t *job = <job_t *>context
    cdef const int64_t *task = job.tasks + 3 * index
    cdef int64_t first = job.pair_start[task[0]], n_sources = job.pair_start[task[0] + 1] - first, s, source
    cdef run_t targets = part(&job.targets.events, task[1], task[2]), sources
    cdef double *out = job.out if targets.rows else job.out + task[1] * job.width
    for s in range(n_sources):
        source = job.pair_source[first + s]
        sources = part(&job.sources.events, job.sources.type_start[source], job.sources.type_start[source + 1])
        if add_lag_sums(&job.spline, &targets, &sources, out + s, job.width, n_sources):
            return 1
    return 0


def lag_sums(spline, tuple targets, tuple sources, pair_start, pair_source, rows, int64_t n_threads):
    """For each scored target, a row [slot, source] of the sums of weight * spline(lag) over earlier events.

    Rows are padded to the longest. They stand at `rows`, or if that is None in the order of the targets.
    """
    cdef job_t job
    read_spline(spline, &job.spline)
    read_events(targets, rows, &job.targets)
    read_events(sources, None, &job.sources)
    cdef int64_t n_types = len(targets[4]) - 1, j, begin
    cdef const int64_t *start = job.targets.type_start
    job.pair_start = <int64_t *>pointer(pair_start, 8, n_types + 1)
    job.pair_source = <int32_t *>pointer(pair_source, 4, job.pair_start[n_types])
    job.width = job.spline.n_slots * max([job.pair_start[j + 1] - job.pair_start[j] for j in range(n_types)])
    tasks = np.array(
        [
            (j, begin, min(begin + TASK_TARGETS, start[j + 1]))
            for j in range(n_types)
            for begin in range(start[j], start[j + 1], TASK_TARGETS)
        ],
        np.int64,
    )
    found = np.zeros((job.targets.events.n, job.width))
    job.tasks, job.out = <int64_t *>pointer(tasks, 8, tasks.size), <double *>pointer(found, 8, found.size)
    threads.run(sum_task, &job, len(tasks), n_threads if found.size > TASK_TARGETS else 1)
    return found


cdef struct search_t:
    # The search for one event's parent among the events of one source type.
    spline_t spline
    run_t sources
    const double *influence  # by slot
    double time
    int32_t sequence
    int64_t parent
    double added


cdef inline int64_t first_within(const search_t *search, int64_t begin, int64_t end, double lag) noexcept nogil:
    """The first of these sources that is neither of an earlier sequence nor earlier by this lag, or by any if it is 0."""
    cdef int64_t middle
    cdef int32_t sequence
    cdef double its_lag
    while begin < end:
        middle = (begin + end) // 2
        sequence = search.sources.sequences[middle] if search.sources.sequences else 0
        its_lag = search.time - search.sources.times[middle]
        if sequence < search.sequence or (sequence == search.sequence and its_lag >= lag and its_lag > 0):
            begin = middle + 1
        else:
            end = middle
    return begin


cdef inline void look_at(search_t *search, int64_t begin, int64_t end) noexcept nogil:
    cdef int64_t source, piece, slot
    cdef double lag, added
    for source in range(begin, end):
        lag, added = search.time - search.sources.times[source], 0
        piece = piece_of(&search.spline, lag)
        for slot in range(search.spline.live[2 * piece], search.spline.live[2 * piece + 1]):
            added += search.influence[slot] * value_in(&search.spline, piece, slot, lag)
        added *= search.sources.weights[source]
        if added > search.added:
            search.parent, search.added = source, added


cdef inline void find_parent(search_t *search, const int64_t *pieces, const double *ceilings) noexcept nogil:
    """Through the `pieces`, from that with the highest of the `ceilings`, for as long as one could hold a better."""
    cdef const double *knots = search.spline.knots
    cdef int64_t begin = first_within(search, 0, search.sources.n, knots[search.spline.n_pieces])
    cdef int64_t end = first_within(search, begin, search.sources.n, knots[0]), rank, piece
    if end - begin <= FEW_CANDIDATES:
        look_at(search, begin, end)
        return
    for rank in range(search.spline.n_pieces):
        piece = pieces[rank]
        if ceilings[piece] <= search.added:
            return
        look_at(search, first_within(search, begin, end, knots[piece + 1]), first_within(search, begin, end, knots[piece]))


def likeliest_parents(spline, tuple events, const int64_t[::1] pair_start, const int32_t[::1] pair_source,
                      const double[:, ::1] influence):
    """For each event, the earlier one that adds most to its intensity, or -1, and how much it adds.

    `influence` is [pair, slot]. The events have weights.
    """
    cdef search_t search
    cdef typed_t typed
    read_spline(spline, &search.spline)
    read_events(events, None, &typed)
    parents, shares = np.full(typed.events.n, -1, np.int64), np.zeros(typed.events.n)
    cdef int64_t[::1] parent = parents, pieces
    cdef double[::1] added = shares, ceilings
    cdef const int64_t *start = typed.type_start
    cdef int64_t j, pair, source, event
    for j in range(len(pair_start) - 1):
        for pair in range(pair_start[j], pair_start[j + 1]):
            source = pair_source[pair]
            heaviest = events[2][start[source] : start[source + 1]].max(initial=0)
            ceilings = heaviest * (spline.ceilings @ influence[pair])
            pieces = np.argsort(ceilings)[::-1].copy()
            search.sources, search.influence = part(&typed.events, start[source], start[source + 1]), &influence[pair, 0]
            for event in range(start[j], start[j + 1]):
                search.time, search.parent, search.added = typed.events.times[event], -1, added[event]
                search.sequence = typed.events.sequences[event] if typed.events.sequences else 0
                find_parent(&search, &pieces[0], &ceilings[0])
                if search.parent >= 0:
                    parent[event], added[event] = start[source] + search.parent, search.added
                if event % SIGNAL_STEPS == 0:
                    PyErr_CheckSignals()
    return parents, shares


def renewal(const double[:, ::1] first_generation, const double[::1] factors, const double[:, ::1] shares,
            const int32_t[::1] sources, const int32_t[::1] targets, const double[:, ::1] influence):
    """[step, type]: the expected events of all generations in equal steps of time, given those of the first.

    An event of step k has `factors[k] * influence[pair, slot] * shares[d, slot]` children in step k + d.
    """
    cdef int64_t n_steps = first_generation.shape[0], n_types = first_generation.shape[1], n_slots = shares.shape[1]
    cdef int64_t step, back, slot, j, pair, rounds
    found = np.array(first_generation)
    cdef double[:, ::1] counts = found, pressure = np.empty((n_types, n_slots))
    cdef double[::1] at_once = np.asarray(influence) @ np.asarray(shares[0])
    cdef double[::1] born = np.empty(n_types), children = np.empty(n_types)
    cdef double parents, n_born, total
    for step in range(n_steps):
        pressure[:] = 0
        for back in range(1, min(step + 1, shares.shape[0])):
            for j in range(n_types):
                parents = factors[step - back] * counts[step - back, j]
                for slot in range(n_slots):
                    pressure[j, slot] += parents * shares[back, slot]
        for pair in range(len(sources)):
            for slot in range(n_slots):
                counts[step, targets[pair]] += influence[pair, slot] * pressure[sources[pair], slot]
        born[:] = counts[step]
        for rounds in range(MOST_ROUNDS):  # the children who come within their parent's step
            children[:] = 0
            for pair in range(len(sources)):
                children[targets[pair]] += factors[step] * at_once[pair] * born[sources[pair]]
            n_born = total = 0
            for j in range(n_types):
                born[j] = children[j]
                counts[step, j] += born[j]
                n_born, total = n_born + fabs(born[j]), total + fabs(counts[step, j])
            if not n_born > 1e-13 * total:
                break
        if not total < INFINITY:
            found[step:] = INFINITY
            break
        if step % SIGNAL_STEPS == 0:
            PyErr_CheckSignals()
    return found
