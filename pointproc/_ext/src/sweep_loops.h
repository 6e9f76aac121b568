/* The loops for one instruction set. The including file sets LANES, TARGET, LOOPS and NAME. */
#include "simd.h"
#include "scratch.h"
#include "sweep.h"
#include "sweep_blocks.h"
#include "sweep_moments.h"
#include "sweep_scores.h"
#include "sweep_design.h"
#include "sweep_one_type.h"
#include "sweep_columns.h"
#include "sweep_features.h"
#include "sweep_rows.h"

FUNCTION int run_sweep(const track_t *track, const bank_t *bank, const sweep_t *sweep) {
    int failed;
    int (*volatile loop)(const track_t *, const bank_t *, const sweep_t *) =
        sweep->design && !sweep->places ? sweep_design
        : bank->pair_start || bank->n_types == 1 ? sweep_columns : sweep_rows;
    WITHOUT_SUBNORMALS(failed = loop(track, bank, sweep));
    return failed;
}

const loops_t LOOPS = {NAME, run_sweep, moments, mixture_moments};
