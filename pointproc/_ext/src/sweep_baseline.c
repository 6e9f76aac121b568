/* SSE2 on x86-64, NEON on Arm; and the choice among the instruction sets. */
#define LANES 2
#define LOOPS baseline_loops
#define NAME "baseline"
#include "sweep_loops.h"

const loops_t *sweep_loops(int index) {
#ifdef __x86_64__
    extern const loops_t avx2_loops, avx512_loops;
    if (index == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &avx2_loops;
    if (index == 2 && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) return &avx512_loops;
#endif
    return index ? NULL : &baseline_loops;
}
