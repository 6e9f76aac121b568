/* Sums of a spline over the lags from earlier events, at a cost for each target that does not grow with their number.
 *
 * A target with few sources in reach takes them one by one. Any other walks back through the pieces. Where one holds a
 * crowd, the sum of a polynomial over the crowd follows from the crowd's moments, and those are kept up to date as the
 * piece slides along: each source enters once and leaves once. They are taken afresh whenever the piece has moved by
 * its own width, so rounding errors do not pile up.
 */
#include <stdlib.h>

#include "spline.h"

#define INLINE static inline __attribute__((always_inline))
#define CROWD 6 /* sources in a piece, from which their moments are cheaper than they are */
#define FEW 3   /* sources in reach for each piece, up to which no crowds are looked for */
#define N_CELLS 256

/* The piece at the start of each of equal cells of lags. It spares a search, whose branches cannot be foreseen. */
typedef struct {
    double cells_per_lag;
    int32_t pieces[N_CELLS + 1];
} guide_t;

/* The sources [begin, end) of a piece, and the sums of weight * x^power for the places x that they have at `anchor`. */
typedef struct {
    int64_t begin, end, sequence;
    double anchor, moments[MOST_ORDER];
} crowd_t;

INLINE int64_t sequence_of(const run_t *run, int64_t event) { return run->sequences ? run->sequences[event] : 0; }

INLINE void count_in(crowd_t *crowd, const spline_t *spline, int64_t piece, const run_t *sources, int64_t source,
                     double sign, const int order) {
    const double x = place_in(spline, piece, crowd->anchor - sources->times[source]);
    double term = sources->weights ? sign * sources->weights[source] : sign;
    for (int power = 0; power < order; power++) crowd->moments[power] += term, term *= x;
}

/* Make the crowd that of this time. Its sources come from `first` on, and the last of them is `last`. */
INLINE void slide(crowd_t *crowd, const spline_t *spline, int64_t piece, const run_t *sources, int64_t first,
                  int64_t last, double time, const int order) {
    const double half_width = 1 / spline->stretches[piece], far_knot = spline->knots[piece + 1];
    const int64_t sequence = sequence_of(sources, last);
    if (!crowd->end || crowd->sequence != sequence || time - crowd->anchor > half_width) {
        *crowd = (crowd_t){last + 1, last + 1, sequence, time + half_width, {0}};
        while (crowd->begin > first && time - sources->times[crowd->begin - 1] < far_knot)
            count_in(crowd, spline, piece, sources, --crowd->begin, 1, order);
        return;
    }
    while (crowd->end <= last) count_in(crowd, spline, piece, sources, crowd->end++, 1, order);
    while (time - sources->times[crowd->begin] >= far_knot)
        count_in(crowd, spline, piece, sources, crowd->begin++, -1, order);
}

/* The sum of a polynomial over the crowd, whose places have all moved by `shift` since its anchor. */
INLINE double crowd_sum(const crowd_t *crowd, const double *coefficients, double shift, const int order) {
    double shifted[MOST_ORDER], sum = 0;
    for (int power = 0; power < order; power++) shifted[power] = coefficients[power];
#pragma GCC unroll 10
    for (int power = 0; power < order; power++) {
#pragma GCC unroll 10
        for (int higher = order - 2; higher >= power; higher--) shifted[higher] += shift * shifted[higher + 1];
        sum += shifted[power] * crowd->moments[power];
    }
    return sum;
}

static void fill_guide(guide_t *guide, const spline_t *spline) {
    const double reach = spline->knots[spline->n_pieces];
    guide->cells_per_lag = N_CELLS / reach;
    for (int32_t cell = 0, piece = 0; cell <= N_CELLS; cell++) {
        while (piece + 1 < spline->n_pieces && spline->knots[piece + 1] < reach * cell / N_CELLS) piece++;
        guide->pieces[cell] = piece;
    }
}

/* Add to `out` the sums over the sources [first, end), whose lags all lie between the first knot and the last. */
INLINE void add_few(const spline_t *spline, const guide_t *guide, const run_t *sources, int64_t first, int64_t end,
                    double time, double *restrict out, int64_t slot_stride, const int order) {
    double of_one_slot = 0;
    for (int64_t source = first; source < end; source++) {
        const double lag = time - sources->times[source], weight = sources->weights ? sources->weights[source] : 1;
        const double cell = lag * guide->cells_per_lag;
        int64_t piece = guide->pieces[(int)(cell < N_CELLS ? cell : 0)];
        piece += lag >= spline->knots[piece + 1];
        if (lag >= spline->knots[piece + 1]) piece = piece_of(spline, lag);
        const double x = place_in(spline, piece, lag);
        if (spline->n_slots == 1) {
            of_one_slot += weight * horner(spline->coefficients + piece * order, order, x);
            continue;
        }
        for (int64_t slot = spline->live[2 * piece]; slot < spline->live[2 * piece + 1]; slot++)
            out[slot * slot_stride] += weight * horner(polynomial_of(spline, piece, slot), order, x);
    }
    out[0] += of_one_slot;
}

/* The same for many. */
INLINE void add_reached(const spline_t *spline, crowd_t *crowds, const run_t *sources, int64_t first, int64_t end,
                        double time, double *restrict out, int64_t slot_stride, const int order) {
    const double *times = sources->times, *knots = spline->knots;
    int64_t source = end - 1, piece = piece_of(spline, time - times[source]);
    while (source >= first) {
        const double lag = time - times[source];
        while (lag >= knots[piece + 1]) piece++;
        const int64_t *live = spline->live + 2 * piece;
        if (source - CROWD >= first && time - times[source - CROWD] < knots[piece + 1]) {
            crowd_t *crowd = crowds + piece;
            slide(crowd, spline, piece, sources, first, source, time, order);
            const double shift = (time - crowd->anchor) * spline->stretches[piece];
            for (int64_t slot = live[0]; slot < live[1]; slot++)
                out[slot * slot_stride] += crowd_sum(crowd, polynomial_of(spline, piece, slot), shift, order);
            source = crowd->begin - 1;
        } else {
            const double x = place_in(spline, piece, lag), weight = sources->weights ? sources->weights[source] : 1;
            for (int64_t slot = live[0]; slot < live[1]; slot++)
                out[slot * slot_stride] += weight * horner(polynomial_of(spline, piece, slot), order, x);
            source--;
        }
    }
}

/* Whether a source is of an earlier sequence, or has at least this lag, which is above 0. */
INLINE int lags_by(const run_t *sources, int64_t source, int64_t sequence, double time, double least) {
    const int64_t its_sequence = sequence_of(sources, source);
    return its_sequence < sequence || (its_sequence == sequence && time - sources->times[source] >= least);
}

/* The first source from `begin` on that does not lag by so much: by a few steps, and then by bisection. */
INLINE int64_t first_within(const run_t *sources, int64_t begin, int64_t sequence, double time, double least) {
    int64_t step = 1;
    while (begin + step <= sources->n && lags_by(sources, begin + step - 1, sequence, time, least))
        begin += step, step *= 2;
    while (step /= 2)
        if (begin + step <= sources->n && lags_by(sources, begin + step - 1, sequence, time, least)) begin += step;
    return begin;
}

INLINE void add_all(const spline_t *spline, crowd_t *crowds, const run_t *targets, const run_t *sources, double *out,
                    int64_t row_stride, int64_t slot_stride, const int order) {
    const double nearest = fmax(spline->knots[0], 0x1p-1022), reach = spline->knots[spline->n_pieces];
    int64_t first = 0, end = 0;
    guide_t guide;
    fill_guide(&guide, spline);
    for (int64_t target = 0; target < targets->n; target++) {
        if (targets->scored && !targets->scored[target]) continue;
        const double time = targets->times[target];
        first = first_within(sources, first, sequence_of(targets, target), time, reach);
        end = first_within(sources, end, sequence_of(targets, target), time, nearest);
        double *row = out + (targets->rows ? targets->rows[target] : target) * row_stride;
        if (end - first > FEW * spline->n_pieces)
            add_reached(spline, crowds, sources, first, end, time, row, slot_stride, order);
        else if (first < end)
            add_few(spline, &guide, sources, first, end, time, row, slot_stride, order);
    }
}

int add_lag_sums(const spline_t *spline, const run_t *targets, const run_t *sources, double *out, int64_t row_stride,
                 int64_t slot_stride) {
    crowd_t *crowds = calloc(spline->n_pieces, sizeof(crowd_t));
    if (!crowds) return 1;
    switch (spline->order) { /* the orders of the library's kernels get loops of their own */
        case 4: add_all(spline, crowds, targets, sources, out, row_stride, slot_stride, 4); break;
        case 8: add_all(spline, crowds, targets, sources, out, row_stride, slot_stride, 8); break;
        default: add_all(spline, crowds, targets, sources, out, row_stride, slot_stride, spline->order);
    }
    free(crowds);
    return 0;
}
