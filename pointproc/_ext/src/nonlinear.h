/* Passes over the events of a Hawkes process with a link function.
 *
 * The intensity of target j is scale_j link(drive_j), and the drive is linear in that target's weights:
 *
 *     drive_j(t) = level[piece at t] + sum over terms k and sources i of  height[k][i] x[k][i](t),
 *     x[k][i](t) = sum of exp(-rate_k (t - t_l)) over the events l of type i before t.
 *
 * A model may have as many sources again: x[k][n_types + i] holds the latest event alone, if that is of type i.
 *
 * Time is cut into spells, within which nothing happens and the piece stays the same. There the drive is a level plus
 * one exponential for each term, so its link can be integrated on a few panels (see nonlinear_panels.h).
 */
#ifndef NONLINEAR_H
#define NONLINEAR_H
#include <stdint.h>
#include <string.h>

#define NODES 16      /* of a panel */
#define MOST_TERMS 24 /* exponentials */
#define NONE (-1)

enum { SOFTPLUS, EXP };
enum { OPENS = 1, WATCHED = 2 }; /* a spell starts a sequence; it lies in the window */

/* In the order of sequence and time. */
typedef struct {
    const double *lengths;
    const uint8_t *flags;
    const int32_t *pieces;
    const int32_t *sources;  /* the type of the event that ends the spell, or NONE */
    const int32_t *outcomes; /* the same, if that event is scored */
} spells_t;

/* A rule of quadrature on [0, 1] that has both ends among its nodes. */
typedef struct {
    double nodes[NODES], weights[NODES];
    double highest[2][NODES];      /* give the two highest Legendre coefficients, which measure the error */
    double running[NODES][NODES]; /* [from][to]: a node's weight in the integral up to each node */
} rule_t;

/* Target j has the sources sources[j][:n_sources[j]]. Its weights are theta[j]: heights [term][most_sources], then levels. */
typedef struct {
    int64_t link, n_types, n_terms, n_pieces, most_sources;
    int64_t n_inputs; /* the sources that there are: n_types, or twice that */
    const double *rates; /* the fastest is the last */
    const int32_t *sources, *n_sources;
    const double *theta, *scales;
    const rule_t *rule;
    double tolerance; /* on a panel's measure of error, relative to the integral */
} model_t;

/* Outputs are NULL unless wanted. Each job has sums of its own, and they start at 0. */
typedef struct {
    int64_t begin, end;  /* spells */
    const double *state; /* at `begin` */
    const int32_t *targets;
    int64_t n_targets;
    /* By target, `stride` apart: the sum of the log intensities at its events, and its integral; from `order` 1, the
     * gradient of each; at `order` 2, the lower triangle of the log-likelihood's negative Hessian. */
    double *sums;
    int64_t order, stride;
    double *intensities, *integrals; /* [place among the targets][n_spells]: at a spell's end, and over it */
    int64_t n_spells;
} job_t;

/* The mean wait for the next event after some spells, if nothing else is known. */
typedef struct {
    int64_t begin, end;
    const double *state;
    const double *times;   /* by spell: its end, or NaN if no wait is wanted */
    const double *changes; /* the times from which pieces[1], pieces[2], ... hold */
    const int32_t *pieces;
    int64_t n_changes;
    double *waits; /* out, by spell */
} waits_t;

typedef struct {
    int (*sweep)(const spells_t *, const model_t *, const job_t *); /* nonzero if out of memory */
    int (*waits)(const spells_t *, const model_t *, const waits_t *);
} passes_t;

/* For the index-th instruction set of sweep.h, which the processor must have. */
const passes_t *nonlinear_passes(int index);

static inline int64_t n_weights(const model_t *model) { return model->n_terms * model->most_sources + model->n_pieces; }

/* A state is x[term][input], and then by type the events that are too recent to count: tied events do not act on each other. */
static inline int64_t state_size(const model_t *model) { return model->n_terms * model->n_inputs + model->n_types; }

/* Let the recent events count. They take the place of the latest. */
static inline void settle(const model_t *model, double *state) {
    const int64_t n_types = model->n_types, n_inputs = model->n_inputs;
    double *recent = state + model->n_terms * n_inputs;
    int has_recent = 0;
    for (int64_t i = 0; i < n_types; i++) {
        if (!recent[i]) continue;
        for (int64_t k = 0; k < model->n_terms; k++) state[k * n_inputs + i] += recent[i];
        has_recent = 1;
    }
    if (!has_recent) return;
    if (n_inputs > n_types)
        for (int64_t k = 0; k < model->n_terms; k++) memcpy(state + k * n_inputs + n_types, recent, n_types * sizeof(double));
    memset(recent, 0, n_types * sizeof(double));
}

/* Bring the state to the start of spell n. */
static inline void enter(const spells_t *spells, const model_t *model, int64_t n, double *state) {
    if (spells->flags[n] & OPENS) memset(state, 0, state_size(model) * sizeof(double));
    if (spells->lengths[n] > 0) settle(model, state);
}

/* Bring it to the end, given how far each term falls within the spell. */
static inline void leave(const spells_t *spells, const model_t *model, int64_t n, const double *falls, double *state) {
    for (int64_t k = 0; k < model->n_terms; k++)
        for (int64_t i = 0; i < model->n_inputs; i++) state[k * model->n_inputs + i] *= falls[k];
    if (spells->sources[n] != NONE) state[model->n_terms * model->n_inputs + spells->sources[n]] += 1;
}
#endif
