"""What a sweep reads, checked and laid out for C: a track of events, cut into chunks, and a bank of exponentials."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint8_t, uintptr_t
from libc.string cimport memset

from pointproc._ext.buffers cimport pointer
from pointproc._ext.loops cimport TILE_EVENTS, n_features, row_start

cdef object empty = np.empty, zeros = np.zeros, INT64 = np.dtype(np.int64)

# A search makes a design for each shape, and fresh memory costs more than filling it. So the latest are used again.
cdef list spare = []
cdef enum:
    MOST_SPARES = 4
    SMALLEST_SPARE = 1 << 14  # doubles; the allocator keeps less by itself
    LARGEST_SPARE = 1 << 20


def tally(types, int64_t n_types, weights=None):
    """`np.bincount`, in a fraction of the time that it takes over 32-bit codes."""
    cdef int64_t i, n = len(types)
    copies = np.zeros(4 * n_types)  # so that no sum waits for the one before
    cdef double *sums = <double *>pointer(copies, 8, 4 * n_types)
    cdef const int32_t *type = <int32_t *>pointer(types, 4, n)
    cdef const double *weight = <double *>pointer(weights, 8, n)
    for i in range(n):
        sums[4 * <int64_t>type[i] + (i & 3)] += weight[i] if weight else 1
    for i in range(n_types):
        sums[i] = sums[4 * i] + sums[4 * i + 1] + sums[4 * i + 2] + sums[4 * i + 3]
    return copies[:n_types]


def run_numbers(const int64_t[::1] offsets):
    """For each row, the i of the run `offsets[i]:offsets[i + 1]` that holds it. `np.repeat` is several times slower."""
    cdef int32_t[::1] numbers = np.empty(offsets[len(offsets) - 1], np.int32)
    cdef Py_ssize_t run, row
    for run in range(len(offsets) - 1):
        for row in range(offsets[run], offsets[run + 1]):
            numbers[row] = run
    return np.asarray(numbers)


cdef class Track:
    """The arrays of `track_t`, with each type's scored events and total weight, and each sequence's window.

    `starts` is None if no event lies before its window.
    """

    def __init__(self, times, types, sequences, scored, weights, pieces, levels, type_start, counts, totals, starts, ends):
        self.arrays = times, types, sequences, scored, weights, pieces, levels, type_start, counts, totals, starts, ends
        cdef int64_t n = len(times), chunk, cut
        self.n, self.n_types = n, len(totals)
        self.c.times = <double *>pointer(times, 8, n)
        self.c.types = <int32_t *>pointer(types, 4, n)
        self.c.sequences = <int32_t *>pointer(sequences, 4, n)
        self.c.scored = <uint8_t *>pointer(scored, 1, n)
        self.c.weights = <double *>pointer(weights, 8, n)
        self.c.pieces = <int32_t *>pointer(pieces, 4, n)
        self.c.levels = <double *>pointer(levels, 8, n)
        self.c.type_start = <int64_t *>pointer(type_start, 8, self.n_types + 1)
        self.counts = <double *>pointer(counts, 8, self.n_types)
        self.totals = <double *>pointer(totals, 8, self.n_types)
        self.starts = <double *>pointer(starts, 8, len(ends))
        self.ends = <double *>pointer(ends, 8, len(ends))
        self.n_chunks = 1
        while type_start is None and self.n_chunks < MOST_CHUNKS and n >= 2 * self.n_chunks * LEAST_CHUNK:
            self.n_chunks *= 2
        for chunk in range(1, self.n_chunks + 1):
            cut = max(n * chunk // self.n_chunks, self.cuts[chunk - 1])
            while cut < n and self.c.times[cut] == self.c.times[cut - 1] and same_sequence(&self.c, cut, cut - 1):
                cut += 1
            self.cuts[chunk] = cut

    cdef object scored_before_chunks(self):
        """[chunk, type]: the scored events in all earlier chunks."""
        cdef int64_t chunk
        if self.earlier is None:
            earlier, types, scored = np.zeros((self.n_chunks, self.n_types), np.int64), self.arrays[1], self.arrays[3]
            for chunk in range(1, self.n_chunks):
                rows = slice(self.cuts[chunk - 1], self.cuts[chunk])
                if self.n_types == 1:
                    counts = rows.stop - rows.start if scored is None else np.count_nonzero(scored[rows])
                else:
                    counts = tally(types[rows] if scored is None else types[rows][scored[rows]], self.n_types)
                earlier[chunk] = earlier[chunk - 1] + counts
            self.earlier = earlier
        return self.earlier


cdef class Bank:
    """The arrays of `bank_t`."""

    def __init__(self, rates, scales, slopes, n_types, n_slots, n_pieces, pair_start, pair_source):
        self.arrays = rates, scales, slopes, pair_start, pair_source
        self.c.n_types, self.c.n_slots, self.c.n_pieces = n_types, n_slots, n_pieces
        self.c.n_components, self.c.n_columns = rates.shape
        if self.c.n_components and n_slots not in (1, self.c.n_components):
            raise ValueError(f"A bank of {self.c.n_components} components cannot have {n_slots} slots.")
        cdef int64_t n = self.c.n_components * self.c.n_columns
        self.c.rates = <double *>pointer(rates, 8, n)
        self.c.scales = <double *>pointer(scales, 8, n)
        self.c.slopes = <double *>pointer(slopes, 8, n)
        self.c.pair_start = <int64_t *>pointer(pair_start, 8, self.c.n_types + 1)
        if self.c.pair_start:
            self.c.pair_source = <int32_t *>pointer(pair_source, 4, self.c.pair_start[self.c.n_types])
        self.most_sources = np.diff(pair_start).max() if self.c.pair_start else n_types
        self.size = row_start(&self.c, self.c.n_types)

    @staticmethod
    def of_features(features, n_types, n_slots, n_pieces, pair_start, pair_source):
        """A bank without components, for the track whose events have these rows of features."""
        cdef Bank bank = Bank(np.zeros((0, 1)), None, None, n_types, n_slots, n_pieces, pair_start, pair_source)
        bank.arrays += (features,)
        bank.c.features = <double *>pointer(features, 8, len(features) * n_slots * bank.most_sources)
        return bank


cdef object memory_for(int64_t size):
    """At least this many doubles: those of an earlier design, if any that are spare will do."""
    for at, memory in enumerate(spare):
        if size <= len(memory) <= 2 * size:
            return spare.pop(at)
    return empty(size)


@cython.no_gc
cdef class Design:
    """Room for the arrays of `design_t`, which a sweep then fills."""

    def __init__(self, Track track, Bank bank):
        cdef int64_t n = track.n_types, j, count, tile
        starts = zeros(2 * (n + 1), INT64)
        cdef int64_t *tile_start = <int64_t *>pointer(starts, 8, 2 * (n + 1))
        cdef int64_t *event_start = tile_start + n + 1
        for j in range(n):
            count, tile = <int64_t>track.counts[j], TILE_EVENTS * n_features(&bank.c, j)
            event_start[j + 1] = event_start[j] + count
            tile_start[j + 1] = tile_start[j] + (count + TILE_EVENTS - 1) // TILE_EVENTS * tile
        self.starts, self.memory = starts, memory_for(TILE_EVENTS + tile_start[n] + event_start[n] // 2 + 1)
        cdef double *first = <double *>pointer(self.memory, 8, len(self.memory))
        first += -(<uintptr_t>first // 8) % TILE_EVENTS  # a feature of a tile is then one cache line
        self.c = design_t(first, <int32_t *>(first + tile_start[n]), tile_start, event_start)
        for j in range(n):
            tile = min(TILE_EVENTS * n_features(&bank.c, j), tile_start[j + 1] - tile_start[j])
            memset(first + tile_start[j + 1] - tile, 0, 8 * tile)

    def __dealloc__(self):
        if self.memory is not None and SMALLEST_SPARE <= len(self.memory) <= LARGEST_SPARE:
            spare.insert(0, self.memory)
            del spare[MOST_SPARES:]
