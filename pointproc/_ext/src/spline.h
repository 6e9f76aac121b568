/* Functions of the lag that are polynomials between knots, and 0 outside them. Several, the slots, share the knots. */
#ifndef SPLINE_H
#define SPLINE_H
#include <math.h>
#include <stdint.h>

#define MOST_ORDER 10 /* coefficients of one polynomial */

typedef struct {
    int64_t n_pieces, n_slots, order;
    const double *knots;
    const double *coefficients; /* [piece][slot][power] of x, which runs from -1 to 1 over the piece */
    const double *stretches;    /* by piece: 2 over its width */
    const int64_t *live;        /* [piece][2]: the first slot that is not 0 there, and the one after the last */
} spline_t;

/* Events of one type, in the order of sequence and time. */
typedef struct {
    int64_t n;
    const double *times;
    const int32_t *sequences; /* NULL: one sequence */
    const double *weights;    /* of sources. NULL: 1 */
    const uint8_t *scored;    /* of targets. NULL: all */
    const int64_t *rows;      /* of targets: where their sums go. NULL: in their order */
} run_t;

/* For each scored target, add the sum of weight * spline(lag) over the earlier sources of its sequence to
 * out[row * row_stride + slot * slot_stride]. Nonzero if out of memory. */
int add_lag_sums(const spline_t *spline, const run_t *targets, const run_t *sources, double *out, int64_t row_stride,
                 int64_t slot_stride);

static inline const double *polynomial_of(const spline_t *spline, int64_t piece, int64_t slot) {
    return spline->coefficients + (piece * spline->n_slots + slot) * spline->order;
}

static inline double place_in(const spline_t *spline, int64_t piece, double lag) {
    return (lag - spline->knots[piece]) * spline->stretches[piece] - 1;
}

static inline double horner(const double *coefficients, int64_t order, double x) {
    double value = coefficients[order - 1];
    for (int64_t power = order - 2; power >= 0; power--) value = value * x + coefficients[power];
    return value;
}

/* The piece that holds a lag between the first knot and the last. */
static inline int64_t piece_of(const spline_t *spline, double lag) {
    int64_t piece = 0;
    for (int64_t n = spline->n_pieces; n > 1; n -= n / 2) piece += spline->knots[piece + n / 2] <= lag ? n / 2 : 0;
    return piece;
}

static inline double value_in(const spline_t *spline, int64_t piece, int64_t slot, double lag) {
    return horner(polynomial_of(spline, piece, slot), spline->order, place_in(spline, piece, lag));
}

static inline double value_at(const spline_t *spline, int64_t slot, double lag) {
    if (!(lag >= spline->knots[0] && lag <= spline->knots[spline->n_pieces])) return 0;
    return value_in(spline, piece_of(spline, lag), slot, lag);
}

/* The least lag at which a slot that only rises reaches this level: Newton's method, kept within a bracket. */
static inline double lag_of_level(const spline_t *spline, int64_t slot, double level) {
    int64_t piece = 0;
    for (int64_t n = spline->n_pieces; n > 1; n -= n / 2)
        piece += horner(polynomial_of(spline, piece + n / 2, slot), spline->order, -1) < level ? n / 2 : 0;
    const double *coefficients = polynomial_of(spline, piece, slot);
    double low = -1, high = 1, x = 0;
    for (int attempt = 0; attempt < 60; attempt++) {
        double value = 0, slope = 0;
        for (int64_t power = spline->order - 1; power >= 0; power--)
            slope = slope * x + value, value = value * x + coefficients[power];
        *(value < level ? &low : &high) = x;
        double step = (level - value) / slope;
        if (fabs(step) < 1e-12) break;
        x = low < x + step && x + step < high ? x + step : (low + high) / 2;
    }
    return spline->knots[piece] + (x + 1) / spline->stretches[piece];
}
#endif
