/* The loops for one instruction set. The including file sets LANES, TARGET, LOOPS and NAME. */
#include "simd.h"
#include "sweep.h"
#include "sweep_blocks.h"
#include "sweep_columns.h"
#include "sweep_features.h"
#include "sweep_rows.h"

/* Decayed sums pass through the subnormal numbers, which many x86 processors take a hundred cycles over. */
#ifdef __x86_64__
#define WITHOUT_SUBNORMALS(call) \
    unsigned modes = __builtin_ia32_stmxcsr(); \
    __builtin_ia32_ldmxcsr(modes | 0x8040), call, __builtin_ia32_ldmxcsr(modes)
#else
#define WITHOUT_SUBNORMALS(call) call
#endif

FUNCTION int run_sweep(const track_t *track, const bank_t *bank, const sweep_t *sweep) {
    int failed;
    int (*volatile loop)(const track_t *, const bank_t *, const sweep_t *) =
        bank->pair_start || bank->n_types == 1 ? sweep_columns : sweep_rows;
    WITHOUT_SUBNORMALS(failed = loop(track, bank, sweep));
    return failed;
}

const loops_t LOOPS = {NAME, run_sweep, moments};
