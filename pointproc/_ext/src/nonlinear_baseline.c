/* SSE2 on x86-64, NEON on Arm; and the choice among the instruction sets. */
#define LANES 2
#define PASSES baseline_passes
#include "nonlinear_loops.h"

const passes_t *nonlinear_passes(int index) {
#ifdef __x86_64__
    extern const passes_t avx2_passes, avx512_passes;
    if (index) return index == 1 ? &avx2_passes : &avx512_passes;
#endif
    return &baseline_passes;
}
