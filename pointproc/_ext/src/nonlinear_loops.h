/* The passes for one instruction set. The including file sets LANES, TARGET and PASSES. */
#define BLOCK 136 /* spells: a multiple of every LANES, and no power of 2, at which rows would collide in the cache */

#include "simd.h"
#include "scratch.h"
#include "nonlinear.h"
#include "nonlinear_panels.h"
#include "nonlinear_sweep.h"
#include "nonlinear_waits.h"

FUNCTION int run_sweep(const spells_t *spells, const model_t *model, const job_t *job) {
    int failed;
    int (*volatile loop)(const spells_t *, const model_t *, const job_t *) = sweep;
    WITHOUT_SUBNORMALS(failed = loop(spells, model, job));
    return failed;
}

FUNCTION int run_waits(const spells_t *spells, const model_t *model, const waits_t *job) {
    int failed;
    int (*volatile loop)(const spells_t *, const model_t *, const waits_t *) = waits;
    WITHOUT_SUBNORMALS(failed = loop(spells, model, job));
    return failed;
}

const passes_t PASSES = {run_sweep, run_waits};
