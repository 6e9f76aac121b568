#ifdef __x86_64__
#define LANES 8
#define TARGET "avx512f,avx512dq,avx512vl,fma"
#define PASSES avx512_passes
#include "nonlinear_loops.h"
#endif
