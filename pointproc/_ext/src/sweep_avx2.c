#ifdef __x86_64__
#define LANES 4
#define TARGET "avx2,fma"
#define LOOPS avx2_loops
#define NAME "avx2"
#include "sweep_loops.h"
#endif
