#ifdef __x86_64__
#define LANES 8
#define TARGET "avx512f,avx512dq,avx512vl,fma"
#define LOOPS avx512_loops
#define NAME "avx512"
#include "sweep_loops.h"
#endif
