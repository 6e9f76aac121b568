/* One sweep over the events of a Hawkes process.
 *
 * The intensity at an event n of type j is linear in that target's weights: lambda_n = theta_j . x_n.
 * The features x_n are, slot by slot and source by source, sums over the earlier events l of the sequence,
 *
 *     sum over the slot's components k of  weight_l (scale_k + slope_k lag) exp(-rate_k lag),  lag = t_n - t_l > 0,
 *
 * and then one feature for each piece of the baseline. With z_n = x_n / lambda_n, a sweep gives for each target
 * sum log lambda_n, sum z_n and sum z_n z_n'. Given the lambda_n of another sweep, sum z_n is a derivative in
 * whatever parameter the scales, slopes and weights are derivatives in.
 */
#ifndef SWEEP_H
#define SWEEP_H
#include <stdint.h>

/* Events in the order of sequence and time; for a bank with listed pairs, in the order of type first. */
typedef struct {
    const double *times;
    const int32_t *types;
    const int32_t *sequences;  /* NULL: one sequence */
    const uint8_t *scored;     /* NULL: all. The others only excite */
    const double *weights;     /* NULL: 1 */
    const int32_t *pieces;     /* the baseline's feature that is not 0. NULL: the first */
    const double *levels;      /* its value. NULL: 1 */
    const int64_t *type_start; /* with listed pairs, where each type begins */
} track_t;

/* Without listed pairs every type excites every other. With them, target j has the sources
 * pair_source[pair_start[j]:pair_start[j + 1]]. */
typedef struct {
    int64_t n_types, n_components, n_pieces;
    int64_t n_slots;                        /* n_components, or 1 if they share their weights */
    int64_t n_columns;                      /* 1, or the number of pairs if each has rates of its own */
    const double *rates, *scales, *slopes; /* [component][column]; slopes may be NULL */
    const int64_t *pair_start;
    const int32_t *pair_source;
    /* NULL, or in place of components: each event's features, in rows of n_slots times the most sources. */
    const double *features;
} bank_t;

/* The scored events' features, worked out once for many sweeps. Each target's events lie in tiles of TILE_EVENTS,
 * and a tile holds one feature after another. The baseline's features are not kept. */
#define TILE_EVENTS 8
typedef struct {
    double *tiles;              /* target j's begin at tile_start[j]; the last one is padded with zeros */
    int32_t *events;            /* their positions in the track, from event_start[j] to event_start[j + 1] */
    const int64_t *tile_start, *event_start;
} design_t;

typedef struct {
    int64_t begin, end;               /* events; the first is not tied with the one before it. Unused with listed pairs */
    int64_t first_target, end_target; /* the targets to score */
    const double *carry;              /* [component][2][cell]: the moments `decayed` and `lagged` at `begin` */
    double carry_time;                /* with listed pairs, `carry` may be NULL; else it holds at this time, in one sequence */
    int64_t most_sources;
    const design_t *design;           /* NULL, or the features to read: part `part` of `n_parts` of each target's events */
    int64_t part, n_parts;
    int64_t *places;                  /* NULL; or write the design and score nothing. By target: its events so far */
    const double *theta;              /* the targets' weights, one after another */
    const double *given;              /* lambda at each event, in place of theta */
    double *intensity;                /* out, or NULL: lambda at each event */
    double *value;                    /* out: by target with a Hessian; else only its sum is defined */
    double *gradient;                 /* out, or NULL: laid out as theta */
    /* Out, or NULL. For target j it covers the features chosen[chosen_start[j]:chosen_start[j + 1]], and stands at
     * hessian_start[j]: the lower triangle of a square, or the diagonal alone. A target with none is skipped. */
    double *hessian;
    int diagonal;
    const int32_t *chosen;
    const int64_t *chosen_start, *hessian_start;
} sweep_t;

/* Sums by type over the events in [begin, end), with lag = max(until[sequence] - t, 0) and e = exp(-rate lag).
 * They are added to the outputs that are not NULL. */
typedef struct {
    int64_t begin, end;
    int by_type; /* 0: all into entry 0 */
    double rate;
    const double *until;
    double *decayed, *lagged, *spent; /* of weight e, of weight lag e, of weight (1 - e) */
} moments_t;

typedef struct {
    const char *name;
    int (*sweep)(const track_t *, const bank_t *, const sweep_t *); /* nonzero if out of memory */
    void (*moments)(const track_t *, const moments_t *);
    /* `decayed` and `spent` over all types together, for each of these rates, with outputs `spacing` apart. */
    int (*mixture_moments)(const track_t *, const moments_t *, const double *rates, int64_t n_rates, int64_t spacing);
} loops_t;

/* The index-th set of loops that this processor can run, from the slowest; NULL past the last. */
const loops_t *sweep_loops(int index);

/* A cell is a source type, or a pair if pairs have rates of their own. */
static inline int64_t n_cells(const bank_t *bank) { return bank->n_columns > 1 ? bank->n_columns : bank->n_types; }

static inline int64_t n_sources(const bank_t *bank, int64_t j) {
    return bank->pair_start ? bank->pair_start[j + 1] - bank->pair_start[j] : bank->n_types;
}

static inline int64_t n_features(const bank_t *bank, int64_t j) { return bank->n_slots * n_sources(bank, j); }

/* Whether the bank is one type's long mixture, such as a power law, which has loops of its own. */
#define LONG_MIXTURE 8
static inline int is_long_mixture(const bank_t *bank) {
    return bank->n_types == 1 && !bank->pair_start && !bank->slopes && bank->n_components >= LONG_MIXTURE;
}

/* Where the weights of target j begin in theta. */
static inline int64_t row_start(const bank_t *bank, int64_t j) {
    return bank->n_slots * (bank->pair_start ? bank->pair_start[j] : j * bank->n_types) + j * bank->n_pieces;
}
#endif
