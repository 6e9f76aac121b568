/* What all vectorised passes need: scratch memory, and the processor's modes. It follows simd.h. */
#include <stdlib.h>

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* Zeroed doubles on cache-line borders, freed together. */
typedef struct {
    void *blocks[12];
    int n, failed;
} scratch_t;

FUNCTION void *take(scratch_t *scratch, int64_t n) {
    char *block = scratch->blocks[scratch->n++] = calloc(n + 16 + LANES, sizeof(double));
    scratch->failed |= !block;
    return block ? block + 64 - (uintptr_t)block % 64 : NULL;
}

FUNCTION int release(scratch_t *scratch) {
    while (scratch->n) free(scratch->blocks[--scratch->n]);
    return scratch->failed;
}

/* Decayed sums pass through the subnormal numbers, which many x86 processors take a hundred cycles over. */
#ifdef __x86_64__
#define WITHOUT_SUBNORMALS(call) \
    unsigned modes = __builtin_ia32_stmxcsr(); \
    __builtin_ia32_ldmxcsr(modes | 0x8040), call, __builtin_ia32_ldmxcsr(modes)
#else
#define WITHOUT_SUBNORMALS(call) call
#endif
