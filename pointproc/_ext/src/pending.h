/* A Hawkes process with one decay, simulated in the order of time.
 *
 * An exponential wait has no memory, so the children who are yet to come are all alike but for their parents' types.
 * With n of them, the next event comes at the rate `immigration + n decay`, and is an immigrant or any one of the n.
 */
#ifndef PENDING_H
#define PENDING_H
#include <stdint.h>

/* An event's type, and above it, from bit 16 on, its number of children. */
typedef uint32_t outcome_t;

/* One column of an alias table (Walker 1977): the first outcome if 64 random bits are below the threshold. */
typedef struct {
    uint64_t threshold;
    outcome_t outcomes[2];
} alias_t;

typedef struct {
    double immigration, decay;
    const alias_t *table; /* 2^column_bits columns for each type of parent, and then for the immigrants */
    int n_types, column_bits;
} law_t;

typedef struct {
    uint64_t random[4]; /* the state of an SFC64 generator */
    double *times;
    int32_t *types;
    uint16_t *parents;  /* the type of each pending child's parent, with room for PENDING_SLACK more */
    int64_t n, capacity; /* of all three */
} chain_t;

#define PENDING_SLACK 8

/* Add the immigrants from `start` to `stop`, and their descendants up to `end`. Returns whether the room ran out. */
int pending_run(const law_t *law, chain_t *chain, double start, double stop, double end);
#endif
