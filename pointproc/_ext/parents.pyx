"""The likeliest parent of each event, under kernels that only fall."""

import numpy as np

from libc.math cimport exp, pow
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from pointproc._ext cimport threads
from pointproc._ext.buffers cimport pointer


cdef enum:
    LONG_CHAIN = 16  # candidates for a parent, from which a first guess saves more than it costs
    TASK_WORK = 1 << 20  # kernel terms: about a hundredth of a second
    EVENTS_PER_TYPE = 4  # the least in a task, which starts with a note on each type


cdef struct rung_t:
    # An event in the chain of those of its type and sequence that outweigh all later ones.
    int64_t heavier  # the next event in the chain, which is earlier; or -1
    int64_t jump  # one further along, as in a skew-binary list: any stretch is crossed in a logarithmic number of jumps
    int64_t depth


cdef struct search_t:
    int64_t n, n_types, n_components, task_length
    const double *times
    const int32_t *types
    const int32_t *sequences
    const double *weights  # NULL if all are 1, and then there is no chain
    const int64_t *pair_start
    const int32_t *pair_source
    const double *heights
    const double *rates
    double cutoff, exponent
    rung_t *chain
    int64_t *latest  # [task, type]: the last event before the task's first and those tied with it, or -1
    int64_t *parents
    double *shares


cdef inline double kernel_at(const search_t *s, int64_t pair, double lag) noexcept nogil:
    cdef double total = 0
    cdef int64_t k
    for k in range(pair * s.n_components, (pair + 1) * s.n_components):
        total += s.heights[k] * (pow(lag + s.cutoff, -s.exponent) if s.exponent else exp(-s.rates[k] * lag))
    return total


cdef inline bint are_tied(const search_t *s, int64_t a, int64_t b) noexcept nogil:
    return s.times[a] == s.times[b] and s.sequences[a] == s.sequences[b]


cdef inline int64_t first_tied(const search_t *s, int64_t event) noexcept nogil:
    while event and are_tied(s, event - 1, event):
        event -= 1
    return event


cdef inline void add_rung(const search_t *s, int64_t event, int64_t heavier) noexcept nogil:
    """`heavier` starts as the latest event of the same type."""
    cdef rung_t *chain = s.chain
    if heavier >= 0 and s.sequences[heavier] != s.sequences[event]:
        heavier = -1
    while heavier >= 0 and s.weights[heavier] <= s.weights[event]:
        heavier = chain[heavier].heavier
    if heavier < 0:
        chain[event] = rung_t(-1, event, 0)
        return
    cdef int64_t once = chain[heavier].jump, twice = chain[once].jump, depth = chain[heavier].depth
    cdef bint equal_jumps = depth - chain[once].depth == chain[once].depth - chain[twice].depth
    chain[event] = rung_t(heavier, twice if equal_jumps else heavier, depth + 1)


cdef void prepare(const search_t *s, int64_t n_tasks) noexcept nogil:
    """Build the chains, and note where each task starts. `latest` has a spare row at its end."""
    cdef int64_t task, event, begin = 0, end
    cdef int64_t *latest = s.latest
    memset(latest, -1, 8 * s.n_types)
    for task in range(1, n_tasks + 1):
        memcpy(latest + s.n_types, latest, 8 * s.n_types)
        latest += s.n_types
        end = first_tied(s, task * s.task_length) if task < n_tasks else s.n
        for event in range(begin, end):
            if s.weights:
                add_rung(s, event, latest[s.types[event]])
            latest[s.types[event]] = event
        begin = end


cdef inline void offer(const search_t *s, int64_t child, int64_t candidate, double share) noexcept nogil:
    cdef bint is_better = share > s.shares[child]
    s.parents[child] = candidate if is_better else s.parents[child]
    s.shares[child] = share if is_better else s.shares[child]


cdef inline void climb_chain(const search_t *s, int64_t child, int64_t pair, int64_t candidate,
                             int64_t *favourite) noexcept nogil:
    """A stretch is skipped if its largest weight, at its shortest lag, would add less than a parent that is known.

    The pair's last parent, its `favourite`, is a good first guess.
    """
    cdef double kernel, to_beat = 0
    cdef int64_t last = favourite[0], before = s.parents[child]
    if s.chain[candidate].depth >= LONG_CHAIN and last >= 0 and s.sequences[last] == s.sequences[child]:
        to_beat = s.weights[last] * kernel_at(s, pair, s.times[child] - s.times[last])
    while candidate >= 0:
        kernel = kernel_at(s, pair, s.times[child] - s.times[candidate])
        offer(s, child, candidate, kernel * s.weights[candidate])
        if kernel * s.weights[s.chain[candidate].jump] < max(to_beat, s.shares[child]):
            candidate = s.chain[candidate].jump
        candidate = s.chain[candidate].heavier if kernel > 0 else -1
    if s.parents[child] != before:
        favourite[0] = s.parents[child]


cdef int search_task(void *search, int64_t task) noexcept nogil:
    cdef const search_t *s = <search_t *>search
    cdef int64_t begin = task * s.task_length, known = first_tied(s, begin), child, pair, candidate
    cdef int64_t n_favourites = s.pair_start[s.n_types] if s.weights else 0
    cdef int64_t *latest = <int64_t *>malloc(8 * (s.n_types + n_favourites))
    if not latest:
        return True
    cdef int64_t *favourites = latest + s.n_types
    memcpy(latest, s.latest + task * s.n_types, 8 * s.n_types)
    memset(favourites, -1, 8 * n_favourites)
    for child in range(begin, min(begin + s.task_length, s.n)):
        while not are_tied(s, known, child):
            latest[s.types[known]] = known
            known += 1
        s.parents[child], s.shares[child] = -1, 0
        for pair in range(s.pair_start[s.types[child]], s.pair_start[s.types[child] + 1]):
            candidate = latest[s.pair_source[pair]]
            if candidate < 0 or s.sequences[candidate] != s.sequences[child]:
                continue
            if s.weights:
                climb_chain(s, child, pair, candidate, favourites + pair)
            else:
                offer(s, child, candidate, kernel_at(s, pair, s.times[child] - s.times[candidate]))
    free(latest)
    return False


def likeliest_parents(times, types, sequences, weights, pair_start, pair_source, heights, rates, double cutoff,
                      double exponent, int64_t n_threads):
    """For each event, the earlier one that adds most to its intensity, or -1, and how much it adds.

    Target j has the pairs from `pair_start[j]`; `heights` and `rates` are [pair, component]. With an `exponent`,
    the kernel is height * (lag + cutoff)^-exponent. Kernels fall, so of a source's events only those that outweigh
    all its later ones are candidates. `weights` is None if all are 1.
    """
    cdef search_t s
    cdef int64_t n = len(times), n_pairs = len(pair_source)
    s.n, s.n_types, s.n_components, s.cutoff, s.exponent = n, len(pair_start) - 1, rates.shape[1], cutoff, exponent
    s.task_length = max(TASK_WORK // (1 + n_pairs * s.n_components // s.n_types), EVENTS_PER_TYPE * s.n_types)
    cdef int64_t n_tasks = (n + s.task_length - 1) // s.task_length
    parents, shares, latest = np.empty(n, np.int64), np.empty(n), np.empty((n_tasks + 1) * s.n_types, np.int64)
    rungs = None if weights is None else np.empty(3 * n, np.int64)
    s.times, s.weights = <double *>pointer(times, 8, n), <double *>pointer(weights, 8, n)
    s.types, s.sequences = <int32_t *>pointer(types, 4, n), <int32_t *>pointer(sequences, 4, n)
    s.pair_start = <int64_t *>pointer(pair_start, 8, s.n_types + 1)
    s.pair_source = <int32_t *>pointer(pair_source, 4, s.pair_start[s.n_types])
    s.heights = <double *>pointer(heights, 8, n_pairs * s.n_components)
    s.rates = <double *>pointer(rates, 8, n_pairs * s.n_components)
    s.chain, s.latest = <rung_t *>pointer(rungs, 8, 3 * n), <int64_t *>pointer(latest, 8, len(latest))
    s.parents, s.shares = <int64_t *>pointer(parents, 8, n), <double *>pointer(shares, 8, n)
    with nogil:
        prepare(&s, n_tasks)
    threads.run(search_task, &s, n_tasks, n_threads)
    return parents, shares
