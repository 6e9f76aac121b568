#ifdef __x86_64__
#define LANES 4
#define TARGET "avx2,fma"
#define PASSES avx2_passes
#include "nonlinear_loops.h"
#endif
