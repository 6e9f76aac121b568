#include <math.h>
#include <string.h>

#include "pending.h"
#include "pending_random.h"

#define CHILD 32 /* rates are compared as integers, in which a pending child counts 2^CHILD */

/* Go on from `time` to `until`, with no branch that chance decides. Returns the children still pending, or -1. */
static int64_t advance(const law_t *law, chain_t *chain, double immigration, double time, double until, int64_t pending) {
    const uint64_t immigrants = ldexp(immigration / law->decay, CHILD);
    const int64_t n_types = law->n_types, capacity = chain->capacity, bits = law->column_bits;
    uint64_t random[4];
    uint16_t *parents = chain->parents;
    int64_t n = chain->n;
    memcpy(random, chain->random, sizeof random);
    for (;; n++) {
        time += random_exponential(random) / (immigration + pending * law->decay);
        if (time > until) break;
        if (n == capacity) return -1;

        /* The immigrants stand just past the pending children, and the last child fills the place of the one who came. */
        int64_t place = (unsigned __int128)random_bits(random) * (immigrants + ((uint64_t)pending << CHILD)) >> (64 + CHILD);
        place = place < pending ? place : pending;
        parents[pending] = n_types;
        const int64_t parent = parents[place];
        pending -= place < pending;
        parents[place] = parents[pending];

        const uint64_t drawn = random_bits(random);
        const alias_t *column = law->table + (parent << bits) + (drawn >> (64 - bits));
        const outcome_t first = column->outcomes[0], second = column->outcomes[1];
        const outcome_t outcome = drawn << bits < column->threshold ? first : second;
        const int64_t type = outcome & 0xffff, children = outcome >> 16;
        chain->times[n] = time, chain->types[n] = type;

        if (pending + children > capacity) return -1;
        const uint64_t four = type * 0x0001000100010001u;
        memcpy(parents + pending, &four, sizeof four), memcpy(parents + pending + 4, &four, sizeof four);
        for (int64_t child = PENDING_SLACK; child < children; child++) parents[pending + child] = type;
        pending += children;
    }
    memcpy(chain->random, random, sizeof random);
    chain->n = n;
    return pending;
}

int pending_run(const law_t *law, chain_t *chain, double start, double stop, double end) {
    int64_t pending = advance(law, chain, law->immigration, start, stop, 0);
    if (pending > 0 && stop < end) pending = advance(law, chain, 0, stop, end, pending);
    return pending < 0;
}
