from libc.stdint cimport int64_t

from pointproc._ext.loops cimport bank_t, design_t, track_t


cdef enum:
    MOST_CHUNKS = 16
    LEAST_CHUNK = 8192  # events


cdef class Track:
    cdef track_t c
    cdef readonly int64_t n, n_types
    cdef const double *counts
    cdef const double *totals
    cdef const double *starts
    cdef const double *ends
    cdef object arrays
    cdef int64_t n_chunks
    cdef int64_t cuts[MOST_CHUNKS + 1]
    cdef object earlier

    cdef object scored_before_chunks(self)


cdef class Bank:
    cdef bank_t c
    cdef object arrays
    cdef int64_t most_sources
    cdef readonly int64_t size  # of theta


cdef class Design:
    cdef design_t c
    cdef object starts, memory


cdef inline bint same_sequence(const track_t *track, int64_t a, int64_t b) noexcept nogil:
    return not track.sequences or track.sequences[a] == track.sequences[b]


cdef inline int64_t first_after(const track_t *track, int64_t begin, int64_t end, double time) noexcept nogil:
    """The first of the events in [begin, end) that is in the sequence of the last, and later than `time`."""
    cdef int64_t middle, last = end - 1
    while begin < end:
        middle = (begin + end) // 2
        if same_sequence(track, middle, last) and track.times[middle] > time:
            end = middle
        else:
            begin = middle + 1
    return begin
