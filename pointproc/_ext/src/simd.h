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

/* The sum of the logs of up to 256 finite numbers, padded with ones; -inf if any is 0 or less.
 * Mantissas are multiplied and exponents added, which leaves one logarithm to take. */
INLINE double sum_of_logs(const double *x, int n) {
    vec product = splat(1);
    mask exponents = {0}, sound = ~exponents;
    for (int i = 0; i < n; i += LANES) {
        sound &= AT(x + i) > 0x1p-1022;
        exponents += (mask)((bits)AT(x + i) >> 52) - 1023;
        product *= (vec)(((bits)AT(x + i) & 0x000fffffffffffff) | 0x3ff0000000000000);
    }
    double mantissa = 1;
    int64_t exponent = 0, all_sound = -1;
    for (int i = 0; i < LANES; i++) mantissa *= product[i], exponent += exponents[i], all_sound &= sound[i];
    return all_sound ? log(mantissa) + exponent * 0x1.62e42fefa39efp-1 : -INFINITY;
}

INLINE void copy(double *to, const double *from, int n) {
    int i = 0;
    for (; i + LANES <= n; i += LANES) AT(to + i) = AT(from + i) + 0.0; /* the sum keeps this from becoming a call */
    for (; i < n; i++) to[i] = from[i] + 0.0;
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
