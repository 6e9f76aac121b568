/* Vectors of LANES doubles. The including file sets LANES, and TARGET if it needs more than the baseline. */
#include <math.h>
#include <stdint.h>
#include <string.h>
#if LANES > 2
#include <immintrin.h>
#endif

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
#define PARTNER(i, n) ((i) ^ (n))
#define ALTERNATE(i, n) (2 * (i) + (n))

INLINE int64_t padded(int64_t n) { return (n + LANES - 1) / LANES * LANES; }
INLINE vec splat(double x) { return (vec){EACH_LANE(CONSTANT, x)}; }
INLINE vec choose(mask m, vec yes, vec no) { return (vec)((m & (mask)yes) | (~m & (mask)no)); }
INLINE vec absolute(vec x) { return (vec)((bits)x & 0x7fffffffffffffff); }

/* The greater of the two; NaN if x is. */
INLINE vec at_least(vec x, vec floor) {
#if LANES == 8
    return _mm512_max_pd(floor, x);
#elif LANES == 4
    return _mm256_max_pd(floor, x);
#else
    return choose(x < floor, floor, x);
#endif
}

INLINE double total(vec x) {
#if LANES > 4
    x += SHUFFLE(x, x, PARTNER, 4);
#endif
#if LANES > 2
    x += SHUFFLE(x, x, PARTNER, 2);
#endif
    return x[0] + x[1];
}

/* Of n numbers, padded so that the result stays the same. */
INLINE double sum_of(const double *x, int n) {
    vec sum = splat(0);
    for (int i = 0; i < n; i += LANES) sum += AT(x + i);
    return total(sum);
}

INLINE double extreme_of(const double *x, int n, const double sign) {
    vec best = AT(x) * sign;
    for (int i = LANES; i < n; i += LANES) best = at_least(best, AT(x + i) * sign);
    double most = best[0];
    for (int i = 1; i < LANES; i++) most = best[i] > most ? best[i] : most;
    return most * sign;
}

INLINE double greatest_of(const double *x, int n) { return extreme_of(x, n, 1); }
INLINE double least_of(const double *x, int n) { return extreme_of(x, n, -1); }

/* Lane i of the result is the sum of the lanes of x[i]. Overwrites x. */
INLINE vec totals(vec *x) {
#pragma GCC unroll 3
    for (int n = LANES / 2; n; n /= 2)
#pragma GCC unroll 4
        for (int i = 0; i < n; i++)
            x[i] = SHUFFLE(x[2 * i], x[2 * i + 1], ALTERNATE, 0) + SHUFFLE(x[2 * i], x[2 * i + 1], ALTERNATE, 1);
    return x[0];
}

#define LOG2_E 0x1.71547652b82fep0

/* 2^x = power * (1 + rest), to about 1 ulp, for x < 1023. Below -1022.5 the power is 0.
 * The polynomial is the Taylor series, economised by Chebyshev's to degree 11. */
INLINE vec split_exp2(vec x, vec *power) {
    const double shifter = 0x1.8p52 + 1023;
    x = at_least(x, splat(-1023));
    vec shifted = x + shifter, r = x - (shifted - shifter), r2 = r * r, r4 = r2 * r2;
    *power = (vec)((bits)shifted << 52);
    vec low = (0.6931471805599453 + r * 0.24022650695910097) + r2 * (0.055504108664821625 + r * 0.009618129107606887);
    vec middle = (1.3333558146406469e-3 + r * 1.5403530441738847e-4) + r2 * (1.5252733841558449e-5 + r * 1.3215442586429446e-6);
    vec high = (1.0178057086967843e-7 + r * 7.0725862145606216e-9) + r2 * 4.4558180309131884e-10;
    return r * (low + r4 * (middle + r4 * high));
}

INLINE vec vexp2(vec x) {
    vec power, rest = split_exp2(x, &power);
    return power + power * rest;
}

/* The same for exp(x), with the error of one more rounding in x. */
INLINE vec split_exp(vec x, vec *power) { return split_exp2(x * LOG2_E, power); }
INLINE vec vexp(vec x) { return vexp2(x * LOG2_E); }

/* exp(x) by its Taylor series, for an x so small that this degree is enough. */
INLINE vec series_exp(vec x, const int degree) {
    static const double inverse_factorial[] = {1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320};
    vec sum = splat(inverse_factorial[degree]);
#pragma GCC unroll 8
    for (int n = degree - 1; n >= 0; n--) sum = sum * x + inverse_factorial[n];
    return sum;
}

/* The sum of the logs of up to 256 finite numbers; -inf if any is 0 or less.
 * Mantissas are multiplied and exponents added, which leaves one logarithm to take. */
typedef struct {
    vec product;
    bits exponents, sound;
    int64_t n; /* numbers, whose exponents each have a bias */
} logs_t;

INLINE logs_t no_logs(void) { return (logs_t){.product = splat(1), .sound = ~(bits){0}}; }

INLINE void add_logs(logs_t *logs, vec x) {
    logs->sound &= (bits)(x > 0x1p-1022);
    logs->exponents += (bits)x >> 52, logs->n += LANES;
    logs->product *= (vec)(((bits)x & 0x000fffffffffffff) | 0x3ff0000000000000);
}

INLINE double total_of_logs(const logs_t *logs) {
    double mantissa = 1;
    int64_t exponent = -1023 * logs->n, sound = -1;
    for (int i = 0; i < LANES; i++) mantissa *= logs->product[i], exponent += logs->exponents[i], sound &= logs->sound[i];
    return sound ? log(mantissa) + exponent * 0x1.62e42fefa39efp-1 : -INFINITY;
}

/* Of n numbers, padded with ones. */
INLINE double sum_of_logs(const double *x, int n) {
    logs_t logs = no_logs();
    for (int i = 0; i < n; i += LANES) add_logs(&logs, AT(x + i));
    return total_of_logs(&logs);
}

INLINE void copy(double *to, const double *from, int n) {
    int i = 0;
    for (; i + LANES <= n; i += LANES) AT(to + i) = AT(from + i) + 0.0; /* the sum keeps this from becoming a call */
    for (; i < n; i++) to[i] = from[i] + 0.0;
}

/* x[i] = f[i] * x[i - 1] + a[i] along the lanes, by a prefix scan. Each lane of `carry` is x[-1], and then the last x. */
INLINE vec scan(vec f, vec a, vec *carry) {
    const vec zero = splat(0), one = splat(1), before = *carry;
#define SCAN_STEP(n) a += f * SHUFFLE(a, zero, DELAYED, n), f *= SHUFFLE(f, one, DELAYED, n)
    SCAN_STEP(1);
#if LANES > 2
    SCAN_STEP(2);
#endif
#if LANES > 4
    SCAN_STEP(4);
#endif
    *carry = SHUFFLE(f, f, CONSTANT, LANES - 1) * before + SHUFFLE(a, a, CONSTANT, LANES - 1);
    return f * before + a;
}

/* The same for i < n, from x[-1] = before. */
INLINE void recur(const double *factor, const double *add, double before, double *x, int n) {
    vec carry = splat(before);
    for (int i = 0; i < n; i += LANES) AT(x + i) = scan(AT(factor + i), AT(add + i), &carry);
}
