"""The declarations of `src/sweep.h`, which documents them."""

from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "sweep.h" nogil:
    ctypedef struct track_t:
        const double *times
        const int32_t *types
        const int32_t *sequences
        const uint8_t *scored
        const double *weights
        const int32_t *pieces
        const double *levels
        const int64_t *type_start

    ctypedef struct bank_t:
        int64_t n_types, n_components, n_pieces, n_slots, n_columns
        const double *rates
        const double *scales
        const double *slopes
        const int64_t *pair_start
        const int32_t *pair_source
        const double *features

    enum: TILE_EVENTS

    ctypedef struct design_t:
        double *tiles
        int32_t *events
        const int64_t *tile_start
        const int64_t *event_start

    ctypedef struct sweep_t:
        int64_t begin, end, first_target, end_target
        const double *carry
        int64_t most_sources
        const design_t *design
        int64_t part, n_parts
        int64_t *places
        double carry_time
        const double *theta
        const double *given
        double *intensity
        double *value
        double *gradient
        double *hessian
        int diagonal
        const int32_t *chosen
        const int64_t *chosen_start
        const int64_t *hessian_start

    ctypedef struct moments_t:
        int64_t begin, end
        int by_type
        double rate
        const double *until
        double *decayed
        double *lagged
        double *spent

    ctypedef struct loops_t:
        const char *name
        int (*sweep)(const track_t *, const bank_t *, const sweep_t *) noexcept nogil
        void (*moments)(const track_t *, const moments_t *) noexcept nogil
        int (*mixture_moments)(const track_t *, const moments_t *, const double *, int64_t, int64_t) noexcept nogil

    const loops_t *sweep_loops(int index)
    int64_t n_cells(const bank_t *bank)
    int64_t n_sources(const bank_t *bank, int64_t j)
    int64_t n_features(const bank_t *bank, int64_t j)
    bint is_long_mixture(const bank_t *bank)
    int64_t row_start(const bank_t *bank, int64_t j)
