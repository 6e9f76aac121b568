"""The concave part of every Hawkes fit. For each target, maximise

    sum_n log(theta . x_n) - cost . theta - ridge . theta^2 / 2,    lower <= theta <= upper,

by projected Newton steps. The solver sees the events only through sums, so they may lie on other machines.
"""

import numpy as np

from libc.math cimport INFINITY, fabs, isfinite, pow
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from pointproc._ext cimport threads
from pointproc._ext.buffers cimport pointer


cdef enum:
    NARROW = 28  # weights of a target up to which all of them enter its Hessian
    MOST_HESSIAN = 1 << 24  # doubles in one sweep; the other targets wait for a later one
    MOST_ROUGH_STEPS = 60
    ENTRIES_PER_WEIGHT = 15  # of Hessians, which take as long as a rough step
    LEAST_DEAR = 3  # rough steps that Hessians must cost, for those to be worth going on with
    MEMORY = 4  # rough steps from which the next is extrapolated

cdef double NEWTON_PROGRESS = 0.05  # of what is left to gain, which a step with the Hessians leaves on average
cdef double ROUGH_TOLERANCE = 1e-3  # nats; a tolerance from here up only has to rank fits
cdef double ROUGH_MARGIN = 0.05  # of a finer tolerance, since a rough step sees only a part of what is left to gain

cdef object zeros = np.zeros, empty = np.empty, INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


cdef struct quadratic_t:
    # Maximise slope . d - d' curvature d / 2 within low <= d <= high.
    int64_t size
    double *curvature
    double *slope
    double *low
    double *high
    double *d
    double *work  # size * (size + 4)


cdef struct target_t:
    double value, gain, fraction  # at `accepted`; what its full step promises; how much of the step is on trial
    int64_t steps, n_recent  # Newton steps taken; rough steps in a row
    bint done, converged


cdef inline double clip(double x, double low, double high) noexcept nogil:
    return low if x < low else high if x > high else x


cdef inline void add_multiple(double *to, double factor, const double *x, int64_t n) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        to[i] += factor * x[i]


cdef void solve_in_place(double *matrix, double *x, int64_t n) noexcept nogil:
    """Gaussian elimination on the upper triangle of a positive semi-definite matrix."""
    cdef int64_t a, b
    cdef double factor
    for a in range(n):
        for b in range(a + 1, n):
            factor = -matrix[a * n + b] / matrix[a * n + a]
            add_multiple(matrix + b * n + b, factor, matrix + a * n + b, n - b)
            x[b] += factor * x[a]
    for a in range(n - 1, -1, -1):
        for b in range(a + 1, n):
            x[a] -= matrix[a * n + b] * x[b]
        x[a] /= matrix[a * n + a]


cdef double solve_quadratic(quadratic_t *q) noexcept nogil:
    """Alternate coordinate ascent, which finds the bounds that hold, and exact steps in the rest. Returns the gain."""
    cdef int64_t n = q.size, a, b, m, _round, attempt
    cdef double *residual = q.work
    cdef double *exact = q.work + n
    cdef double *moved = q.work + 2 * n
    cdef int64_t *loose = <int64_t *>(q.work + 3 * n)
    cdef double *matrix = q.work + 4 * n
    cdef double gain = 0, change, found, own, reach, length, pull
    cdef bint whole = False
    memcpy(residual, q.slope, 8 * n)
    for _round in range(40):
        m, found = 0, 0
        for a in range(n):
            own = q.curvature[a * n + a]
            change = residual[a] / own if own > 0 else q.low[a] - q.d[a]
            change = clip(q.d[a] + change, q.low[a], q.high[a]) - q.d[a]
            if change != 0:
                found += change * (residual[a] - own * change / 2)
                q.d[a] = clip(q.d[a] + change, q.low[a], q.high[a])
                add_multiple(residual, -change, q.curvature + a * n, n)
            if own > 0 and q.d[a] - q.low[a] > 1e-14 * fabs(q.low[a]) and q.d[a] < q.high[a]:
                loose[m] = a
                m += 1
        gain += found
        if whole and found <= 1e-8 * gain:
            break
        for a in range(m):
            exact[a] = residual[loose[a]]
            for b in range(a, m):
                matrix[a * m + b] = q.curvature[loose[a] * n + loose[b]]
            matrix[a * m + a] *= 1 + 1e-11  # fewer events than weights leave it singular
        solve_in_place(matrix, exact, m)
        reach = 1
        for a in range(m):
            if exact[a] != 0:
                reach = min(reach, ((q.low if exact[a] < 0 else q.high)[loose[a]] - q.d[loose[a]]) / exact[a])
        whole = reach == 1
        for attempt in range(4):  # clipped steps first; then the longest that needs no clipping
            length = max(reach, 1.0 / (1 << 2 * attempt)) if attempt < 3 else reach
            for a in range(m):
                moved[a] = clip(q.d[loose[a]] + length * exact[a], q.low[loose[a]], q.high[loose[a]]) - q.d[loose[a]]
            found = 0
            for a in range(m):
                pull = 0
                for b in range(m):
                    pull += q.curvature[loose[a] * n + loose[b]] * moved[b]
                found += moved[a] * (residual[loose[a]] - pull / 2)
            if found > 0:
                gain += found
                for a in range(m):
                    q.d[loose[a]] += moved[a]
                    add_multiple(residual, -moved[a], q.curvature + loose[a] * n, n)
                break
    return gain


cdef double solve_rough(quadratic_t *q, const double *mean, double count) noexcept nogil:
    """The same if the features were uncorrelated: `curvature` is a diagonal, and the rest is mean mean' / count."""
    cdef int64_t n = q.size, a, _round
    cdef double low = -1, high = 4, growth = 0, gain = 0, implied
    for a in range(n):
        q.curvature[a] = max(q.curvature[a] - mean[a] * mean[a] / count, 0.02 * q.curvature[a])
    for _round in range(44):  # bisect on the relative growth of the intensity, mean . d / count
        growth, implied = (low + high) / 2, 0
        for a in range(n):
            q.d[a] = (q.slope[a] - mean[a] * growth) / q.curvature[a] if q.curvature[a] > 0 else q.low[a]
            q.d[a] = clip(q.d[a], q.low[a], q.high[a])
            implied += mean[a] * q.d[a]
        low, high = (growth, high) if implied > growth * count else (low, growth)
    for a in range(n):
        gain += q.d[a] * (q.slope[a] - q.curvature[a] * q.d[a] / 2)
    return max(gain - count * growth * growth / 2, 0)


cdef void extrapolate(quadratic_t *q, const double *theta, double *recent, int64_t n_before) noexcept nogil:
    """Replace a rough step by that from the mix of the recent points whose step is shortest (Anderson 1965).

    `recent` is a ring of `MEMORY` pairs: a step, and where it led. This one joins the `n_before` that went there.
    """
    cdef int64_t n = q.size, m = min(n_before, MEMORY - 1), a, b, i
    cdef double *own = recent + n_before % MEMORY * 2 * n
    cdef double *earlier[MEMORY]
    cdef double matrix[MEMORY * MEMORY]
    cdef double shares[MEMORY]
    cdef double rise = 0, product
    for i in range(n):
        own[i], own[n + i] = q.d[i], theta[i] + q.d[i]
    for a in range(m):
        earlier[a] = recent + (n_before - 1 - a) % MEMORY * 2 * n
    for a in range(m):
        for b in range(a, m + 1):  # the last column is the right-hand side
            product = 0
            for i in range(n):
                product += q.curvature[i] * (own[i] - earlier[a][i]) * (own[i] - earlier[b][i] if b < m else own[i])
            if b < m:
                matrix[a * m + b] = product * (1 + 1e-8 * (a == b))
            else:
                shares[a] = product
    solve_in_place(matrix, shares, m)
    for i in range(n):
        q.work[i] = q.d[i]
        for a in range(m):
            q.work[i] += shares[a] * (earlier[a][n + i] - own[n + i])
        q.work[i] = q.d[i] if q.d[i] == q.low[i] else clip(q.work[i], q.low[i], q.high[i])
        rise += q.slope[i] * q.work[i]
    if rise > 0:  # neither downhill nor NaN
        memcpy(q.d, q.work, 8 * n)


def warm_start(theta, old_cost, cost, floor):
    """Weights that keep their expected numbers of events under a new cost, or else are 0; but no less than `floor`."""
    cdef int64_t n = len(theta), i
    start = empty(n)
    cdef double *out = <double *>pointer(start, 8, n)
    cdef const double *weights = <double *>pointer(theta, 8, n)
    cdef const double *before = <double *>pointer(old_cost, 8, n)
    cdef const double *now = <double *>pointer(cost, 8, n)
    cdef const double *least = <double *>pointer(floor, 8, n)
    for i in range(n):
        out[i] = max(weights[i] * before[i] / max(now[i], 1e-300) if now[i] > 0 else 0.0, least[i])
    return start


cdef int step_task(void *solver, int64_t index) noexcept nogil:
    return (<Solver>solver).take_share(index)


cdef class Solver:
    """One solve, which moves `theta` in place, first into its bounds.

    `row_start[j]` is where the weights of target j begin in the flat arrays; `ridge` may be None.
    """

    cdef int64_t n_targets, size, most_steps
    cdef double tolerance
    cdef bint rough
    cdef const int64_t *row_start
    cdef const double *cost
    cdef const double *lower
    cdef const double *upper
    cdef const double *ridge
    cdef double *theta
    cdef double *accepted
    cdef double *step
    cdef double *slope
    cdef double *recent
    cdef int32_t *chosen
    cdef int64_t *chosen_start
    cdef int64_t *hessian_start
    cdef target_t *targets
    cdef const double *sums  # of the latest sweep
    cdef int64_t n_tasks
    cdef object arrays, curvature

    def __init__(self, theta, cost, lower, upper, ridge, row_start, double tolerance, int64_t most_steps):
        cdef int64_t n = len(row_start) - 1, size = len(theta), j
        self.n_targets, self.size, self.tolerance, self.most_steps = n, size, tolerance, most_steps
        work = zeros(3 * size + n * sizeof(target_t) // 8)
        self.arrays = theta, cost, lower, upper, ridge, row_start, work
        self.curvature = [empty(size, INT32), zeros(n + 1, INT64), zeros(n + 1, INT64), False]
        self.row_start = <int64_t *>pointer(row_start, 8, n + 1)
        self.theta = <double *>pointer(theta, 8, self.row_start[n], True)
        self.cost = <double *>pointer(cost, 8, size)
        self.lower = <double *>pointer(lower, 8, size)
        self.upper = <double *>pointer(upper, 8, size)
        self.ridge = <double *>pointer(ridge, 8, size)
        self.accepted = <double *>pointer(work, 8, len(work))
        self.step, self.slope = self.accepted + size, self.accepted + 2 * size
        self.targets = <target_t *>(self.accepted + 3 * size)
        self.chosen = <int32_t *>pointer(self.curvature[0], 4, size)
        self.chosen_start = <int64_t *>pointer(self.curvature[1], 8, n + 1)
        self.hessian_start = <int64_t *>pointer(self.curvature[2], 8, n + 1)
        for j in range(size):
            self.theta[j] = clip(self.theta[j], self.lower[j], self.upper[j])
        for j in range(n):
            self.targets[j].value = -INFINITY
            self.rough |= self.row_start[j + 1] - self.row_start[j] > NARROW
        if self.rough:
            self.arrays += (empty(2 * MEMORY * size),)
            self.recent = <double *>pointer(self.arrays[7], 8, 2 * MEMORY * size)

    cdef inline bint could_rise(self, int64_t i) noexcept nogil:
        return self.slope[i] > 0 and self.upper[i] > self.lower[i]

    cdef double hessian_cost(self) noexcept nogil:
        """About how many rough steps take as long as one with the Hessians of the weights now in play."""
        cdef int64_t j, i, size
        cdef double entries = 0, weights = 1
        for j in range(self.n_targets):
            if self.targets[j].done:
                continue
            size = 0
            for i in range(self.row_start[j], self.row_start[j + 1]):
                size += self.theta[i] > self.lower[i] or self.could_rise(i)
            entries += size * size
            weights += self.row_start[j + 1] - self.row_start[j]
        return 1 + entries / weights / ENTRIES_PER_WEIGHT

    cdef int64_t choose(self) noexcept nogil:
        """Pick the targets of the next sweep, and for each the weights that are off their floor or want to be."""
        cdef int64_t j, i, first, end, count = 0, size, entries = 0
        for j in range(self.n_targets):
            first, end = self.row_start[j], self.row_start[j + 1]
            if not self.targets[j].done and entries < MOST_HESSIAN:
                for i in range(first, end):
                    if self.rough or end - first <= NARROW or i == end - 1 or self.theta[i] > self.lower[i] or self.could_rise(i):
                        self.chosen[count] = i - first
                        count += 1
            size = count - self.chosen_start[j]
            entries += size if self.rough else size * size
            self.chosen_start[j + 1], self.hessian_start[j + 1] = count, entries
        return count

    cdef void take_sums(self, int64_t j, double value, const double *gradient, double *hessian, double *work) noexcept nogil:
        """Accept the target's trial point and plan a step from it, or else shorten the step."""
        cdef target_t *target = self.targets + j
        cdef int64_t first = self.row_start[j], end = self.row_start[j + 1], i
        cdef double count = 0, noise = 1e-13 * fabs(value)
        for i in range(first, end):
            value -= self.theta[i] * (self.cost[i] + (self.ridge[i] * self.theta[i] / 2 if self.ridge else 0))
            count += self.theta[i] * gradient[i]
        target.steps += not self.rough
        if isfinite(value) and isfinite(count) and value >= target.value - noise - 1e-13 * count:
            target.value, target.fraction = value, 1
            for i in range(first, end):
                self.accepted[i], self.step[i] = self.theta[i], 0
                self.slope[i] = gradient[i] - self.cost[i] - (self.ridge[i] * self.theta[i] if self.ridge else 0)
            self.plan_step(j, gradient + first, hessian, max(count, 1), work)
        elif target.value == -INFINITY:
            target.done = True
            return
        else:
            target.fraction *= 0.3
            target.n_recent = 0
        if target.converged:
            target.value += target.gain  # a step this short needs no check
        elif target.steps >= self.most_steps:
            target.fraction = 0
        target.done = target.converged or target.fraction == 0
        for i in range(first, end):
            self.theta[i] = clip(self.accepted[i] + target.fraction * self.step[i], self.lower[i], self.upper[i])

    cdef void plan_step(self, int64_t j, const double *gradient, double *hessian, double count, double *work) noexcept nogil:
        cdef int64_t n = self.chosen_start[j + 1] - self.chosen_start[j], first = self.row_start[j], a, b, i, rising = 0
        cdef const int32_t *chosen = self.chosen + self.chosen_start[j]
        cdef quadratic_t q = quadratic_t(n, hessian, work, work + n, work + 2 * n, work + 3 * n, work + 4 * n)
        cdef double *own
        for a in range(n):
            i, own = first + chosen[a], hessian + (a if self.rough else a * n + a)
            q.slope[a], q.low[a], q.high[a], q.d[a] = self.slope[i], self.lower[i] - self.theta[i], self.upper[i] - self.theta[i], 0
            if self.theta[i] * self.theta[i] * own[0] > 0.5:  # it may be all that explains some event
                q.low[a] = max(q.low[a], -0.9 * self.theta[i])
            own[0] += self.ridge[i] if self.ridge else 0
            rising -= self.theta[i] == self.lower[i] and self.could_rise(i)
            for b in range(0 if self.rough else a):
                hessian[b * n + a] = hessian[a * n + b]
        self.targets[j].gain = solve_rough(&q, gradient, count) if self.rough else solve_quadratic(&q)
        if self.rough:
            extrapolate(&q, self.theta + first, self.recent + 2 * MEMORY * first, self.targets[j].n_recent)
            self.targets[j].n_recent += 1
        for a in range(n):
            self.step[first + chosen[a]] = q.d[a]
        for i in range(first, self.row_start[j + 1]):
            rising += self.theta[i] == self.lower[i] and self.could_rise(i)
        if self.rough and self.tolerance < ROUGH_TOLERANCE:
            self.targets[j].converged = self.targets[j].gain < ROUGH_MARGIN * self.tolerance
        else:
            self.targets[j].converged = self.targets[j].gain < self.tolerance and not rising

    cdef int take_share(self, int64_t task) noexcept nogil:
        """`take_sums` for this task's share of the targets. Returns whether it lacked the memory."""
        cdef int64_t j, most = 0, n = self.n_targets, first = n * task // self.n_tasks, end = n * (task + 1) // self.n_tasks
        cdef double *hessians = <double *>self.sums + n + self.size
        for j in range(first, end):
            most = max(most, self.chosen_start[j + 1] - self.chosen_start[j])
        cdef double *work = <double *>malloc(8 * (most + 1) * (8 + (0 if self.rough else most)))
        if not work:
            return True
        for j in range(first, end):
            if self.chosen_start[j + 1] > self.chosen_start[j]:
                self.take_sums(j, self.sums[j], self.sums + n, hessians + self.hessian_start[j], work)
        free(work)
        return False

    def maximise(self, sums, int64_t n_threads):
        """Move theta to the optimum. `sums` is as in `Sweeper`.

        Returns each target's value, their sum, and whether all converged. Targets with many weights first
        take rough steps, which need no Hessian, for as long as those gain more for their time.
        """
        cdef int64_t n = self.n_targets, sweeps = 0, j
        cdef double gain, price
        cdef double[2] gains_before = [INFINITY, INFINITY]
        cdef bint converged = True
        while self.choose():
            self.curvature[3] = self.rough
            array = sums(self.arrays[0], True, self.curvature)
            self.sums = <double *>pointer(array, 8, n + self.size + self.hessian_start[n], True)
            sweeps += 1
            self.n_tasks = min(n, 256) if self.hessian_start[n] > 20_000 else 1
            threads.run(step_task, <void *>self, self.n_tasks, n_threads)
            if self.rough:
                gain = 0
                for j in range(n):
                    gain += 0 if self.targets[j].done else self.targets[j].gain
                price = self.hessian_cost()
                self.rough = sweeps < MOST_ROUGH_STEPS and price > LEAST_DEAR
                self.rough &= sweeps < 6 or gain < gains_before[sweeps % 2] * pow(NEWTON_PROGRESS, 2 / price)
                gains_before[sweeps % 2] = gain
        values = empty(n)
        cdef double *out = <double *>pointer(values, 8, n)
        cdef double total = 0
        for j in range(n):
            out[j] = self.targets[j].value
            total += out[j]
            converged &= self.targets[j].converged
        return values, total, converged
