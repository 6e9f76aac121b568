/* Vectors of LANES doubles. The including file sets LANES, and TARGET if it needs more than the baseline. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef TARGET
#define FUNCTION static __attribute__((target(TARGET)))
#else
#define FUNCTION static
#endif
#define INLINE FUNCTION inline __attribute__((always_inline))

typedef double vec __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
typedef int64_t mask __attribute__((vector_size(8 * LANES)));
typedef uint64_t bits __attribute__((vector_size(8 * LANES)));

#define AT(pointer) (*(vec *)(pointer))

/* SHUFFLE(a, b, F, n): lane i is lane F(i, n) of a followed by b. */
#if LANES == 8
#define EACH_LANE(F, n) F(0, n), F(1, n), F(2, n), F(3, n), F(4, n), F(5, n), F(6, n), F(7, n)
#elif LANES == 4
#define EACH_LANE(F, n) F(0, n), F(1, n), F(2, n), F(3, n)
#else
#define EACH_LANE(F, n) F(0, n), F(1, n)
#endif
#ifdef __clang__
#define SHUFFLE(a, b, F, n) __builtin_shufflevector(a, b, EACH_LANE(F, n))
#else
#define SHUFFLE(a, b, F, n) __builtin_shuffle(a, b, (mask){EACH_LANE(F, n)})
#endif
#define CONSTANT(i, n) (n)
#define DELAYED(i, n) ((i) < (n) ? LANES : (i) - (n))
#define ALTERNATE(i, n) (2 * (i) + (n))

INLINE int64_t padded(int64_t n) { return (n + LANES - 1) / LANES * LANES; }
INLINE vec splat(double x) { return (vec){EACH_LANE(CONSTANT, x)}; }
INLINE vec choose(mask m, vec yes, vec no) { return (vec)((m & (mask)yes) | (~m & (mask)no)); }

INLINE double total(vec x) {
    double sum = 0;
    for (int i = 0; i < LANES; i++) sum += x[i];
    return sum;
}

/* Lane i of the result is the sum of the lanes of x[i]. Overwrites x. */
INLINE vec totals(vec *x) {
#pragma GCC unroll 3
    for (int n = LANES / 2; n; n /= 2)
#pragma GCC unroll 4
        for (int i = 0; i < n; i++)
            x[i] = SHUFFLE(x[2 * i], x[2 * i + 1], ALTERNATE, 0) + SHUFFLE(x[2 * i], x[2 * i + 1], ALTERNATE, 1);
    return x[0];
}

/* exp(x) = power * (1 + rest), to about 1 ulp, for x < 709. Below -708 the power is 0. */
INLINE vec split_exp(vec x, vec *power) {
    const double shifter = 0x1.8p52 + 1023;
    x = choose(x < -709.0, splat(-709.0), x);
    vec shifted = x * 0x1.71547652b82fep0 + shifter, n = shifted - shifter;
    vec r = x - n * 0x1.62e42fee00000p-1 - n * 0x1.a39ef35793c76p-33, r2 = r * r, r4 = r2 * r2;
    *power = (vec)((bits)shifted << 52);
    vec low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
    vec middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
    vec high = (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600);
    return r + r2 * (low + r4 * (middle + r4 * high));
}

INLINE vec vexp(vec x) {
    vec power, rest = split_exp(x, &power);
    return power + power * rest;
}

/* log(x) for finite x, as 2 atanh((m - 1) / (m + 1)) of the mantissa m. It is -inf at 0 and below. */
INLINE vec vlog(vec x) {
    bits biased = ((bits)x + (0x3ff0000000000000 - 0x3fe6a09e667f3bcd)) >> 52;
    vec m = (vec)((bits)x - ((biased - 1023) << 52)), n = (vec)(biased | 0x4330000000000000) - (0x1p52 + 1023);
    vec s = (m - 1.0) / (m + 1.0), z = s * s, z2 = z * z, z4 = z2 * z2;
    vec low = (2. / 3 + z * (2. / 5)) + z2 * (2. / 7 + z * (2. / 9));
    vec high = (2. / 11 + z * (2. / 13)) + z2 * (2. / 15 + z * (2. / 17)) + z4 * (2. / 19);
    return choose(x > 0x1p-1022, n * 0x1.62e42fefa39efp-1 + (s + s + s * z * (low + z4 * high)), splat(-INFINITY));
}

/* x[i] = factor[i] * x[i - 1] + add[i] for i < n, from x[-1] = before, by a prefix scan within each vector. */
INLINE void recur(const double *factor, const double *add, double before, double *x, int n) {
    vec carry = splat(before), zero = splat(0), one = splat(1);
    for (int i = 0; i < n; i += LANES) {
        vec f = AT(factor + i), a = AT(add + i);
#define SCAN_STEP(n) a += f * SHUFFLE(a, zero, DELAYED, n), f *= SHUFFLE(f, one, DELAYED, n)
        SCAN_STEP(1);
#if LANES > 2
        SCAN_STEP(2);
#endif
#if LANES > 4
        SCAN_STEP(4);
#endif
        AT(x + i) = f * carry + a;
        carry = SHUFFLE(f, f, CONSTANT, LANES - 1) * carry + SHUFFLE(a, a, CONSTANT, LANES - 1);
    }
}
