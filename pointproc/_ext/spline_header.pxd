"""The declarations of `src/spline.h`, which documents them."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from pointproc._ext.buffers cimport pointer


cdef extern from "spline.h" nogil:
    enum: MOST_ORDER

    ctypedef struct spline_t:
        int64_t n_pieces, n_slots, order
        const double *knots
        const double *coefficients
        const double *stretches
        const int64_t *live

    ctypedef struct run_t:
        int64_t n
        const double *times
        const int32_t *sequences
        const double *weights
        const uint8_t *scored
        const int64_t *rows

    int add_lag_sums(const spline_t *, const run_t *targets, const run_t *sources, double *out, int64_t, int64_t)
    int64_t piece_of(const spline_t *, double lag)
    double value_in(const spline_t *, int64_t piece, int64_t slot, double lag)
    double value_at(const spline_t *, int64_t slot, double lag)
    double lag_of_level(const spline_t *, int64_t slot, double level)


cdef inline int read_spline(spline, spline_t *out) except -1:
    """Point into the arrays of a `Spline`, which the caller keeps alive."""
    out.n_pieces, out.n_slots, out.order = spline.coefficients.shape
    if not (out.n_pieces and 0 < out.order <= MOST_ORDER):
        raise ValueError(f"A spline needs a piece, and polynomials of up to {MOST_ORDER} coefficients.")
    out.knots = <double *>pointer(spline.knots, 8, out.n_pieces + 1)
    out.coefficients = <double *>pointer(spline.coefficients, 8, out.n_pieces * out.n_slots * out.order)
    out.stretches = <double *>pointer(spline.stretches, 8, out.n_pieces)
    out.live = <int64_t *>pointer(spline.live, 8, 2 * out.n_pieces)
    return 0
