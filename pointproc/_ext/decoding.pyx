"""Intensities of labels along sequences of events, and beam search over the labels, in time linear in the events.

With K labels, sequence s holds events offsets[s]:offsets[s + 1], in order of time. Events at one time do not excite
each other. The intensity of label y is one of

    sum:      baseline[y] + sum over l of influence[y_l, y] * kernel(t - t_l)
    product:  baseline[y] * product over l of influence[y_l, y] * kernel(t - t_l), without the factors that are zero

with kernel(d) = decay * exp(-decay * d). A history is summed up in a state of 4 K numbers, by label of the earlier
event: [decayed count, count, summed age, count at the current time].
"""

from libc.math cimport INFINITY, exp, log
from libc.string cimport memcpy, memset

from pointproc._ext.signals cimport hear_signals

import numpy as np

cdef double TINY = 1e-300  # keeps logarithms finite
cdef Py_ssize_t LOG_COST = 16  # of a logarithm, in steps of an inner loop


cdef struct Model:
    Py_ssize_t k
    const double* baseline
    const double* influence
    const double* log_factor  # log(influence * decay)
    double decay
    bint product


cdef inline double advance(const Model* m, double* state, const double* children, double gap,
                           double fade) noexcept nogil:
    """Move `state` on by `gap` > 0, and return the integral of the summed excitation over the gap."""
    cdef Py_ssize_t x, k = m.k
    cdef double integral = 0
    for x in range(k):
        state[x] += state[3 * k + x]
        state[k + x] += state[3 * k + x]
        state[3 * k + x] = 0
        integral += children[x] * state[x]
        state[x] *= fade
        state[2 * k + x] += state[k + x] * gap
    return integral * (1 - fade)


cdef inline double log_intensity(const Model* m, const double* state, Py_ssize_t y) noexcept nogil:
    cdef Py_ssize_t x, k = m.k
    cdef double total = 0
    if m.product:
        for x in range(k):
            if m.influence[x * k + y] > 0:
                total += state[k + x] * m.log_factor[x * k + y] - m.decay * state[2 * k + x]
        return log(m.baseline[y] + TINY) + total
    for x in range(k):
        total += m.influence[x * k + y] * state[x]
    return log(m.baseline[y] + m.decay * total + TINY)


cdef _log_factors(const double[:, ::1] influence, double decay):
    return np.log(np.maximum(np.asarray(influence) * decay, TINY))


def log_intensities(const double[::1] times, const Py_ssize_t[::1] offsets, const double[:, ::1] weights,
                    const double[::1] baseline, const double[:, ::1] influence, double decay, bint product):
    """The log intensity [event, label] just before each event, where event l counts as weights[l, x] of label x."""
    cdef Py_ssize_t s, n, y, work = 0, k = baseline.shape[0]
    cdef const double[:, ::1] log_factor = _log_factors(influence, decay)
    cdef const double[::1] children = np.sum(influence, axis=1)
    cdef Model m = Model(k, &baseline[0], &influence[0, 0], &log_factor[0, 0], decay, product)
    cdef double[::1] state = np.empty(4 * k)
    cdef double gap
    result = np.empty((times.shape[0], k))
    cdef double[:, ::1] out = result
    with nogil:
        for s in range(offsets.shape[0] - 1):
            memset(&state[0], 0, 4 * k * sizeof(double))
            for n in range(offsets[s], offsets[s + 1]):
                gap = times[n] - times[n - 1] if n > offsets[s] else 0
                if gap > 0:
                    advance(&m, &state[0], &children[0], gap, exp(-decay * gap))
                for y in range(k):
                    out[n, y] = log_intensity(&m, &state[0], y)
                    state[3 * k + y] += weights[n, y]
                hear_signals(&work, k * (k + LOG_COST))
    return result


cdef inline Py_ssize_t offer(double* scores, int* moves, Py_ssize_t size, Py_ssize_t beam, double score,
                             int move) noexcept nogil:
    """Put a candidate into the best `beam`, which are kept in falling order, and return how many there are."""
    cdef Py_ssize_t place = size
    if size == beam:
        if score <= scores[size - 1]:
            return size
        place -= 1
    while place > 0 and scores[place - 1] < score:
        scores[place], moves[place] = scores[place - 1], moves[place - 1]
        place -= 1
    scores[place], moves[place] = score, move
    return min(size + 1, beam)


def decode(const double[::1] times, const Py_ssize_t[::1] offsets, const double[:, ::1] evidence,
           const double[::1] baseline, const double[:, ::1] influence, double decay, bint product, Py_ssize_t beam):
    """The labels with the best joint log-likelihood that a beam of this width finds; width 1 is greedy.

    evidence[n, y] is the log-likelihood of event n's features under label y. Minus infinity rules a label out, and
    each row must leave one in.
    """
    cdef Py_ssize_t s, n, b, y, first, size, found, now, work = 0, k = baseline.shape[0]
    cdef const double[:, ::1] log_factor = _log_factors(influence, decay)
    cdef const double[::1] children = np.sum(influence, axis=1)
    cdef Model m = Model(k, &baseline[0], &influence[0, 0], &log_factor[0, 0], decay, product)
    cdef double[:, :, ::1] states = np.empty((2, beam, 4 * k))
    cdef double[:, ::1] scores = np.empty((2, beam))
    # moves[n, b] = K * (the path that path b continues) + (its label at event n)
    cdef int[:, ::1] moves = np.zeros((np.diff(offsets).max(initial=1), beam), dtype=np.intc)
    cdef double gap, fade, score
    result = np.empty(times.shape[0], dtype=np.intp)
    cdef Py_ssize_t[::1] labels = result
    with nogil:
        for s in range(offsets.shape[0] - 1):
            first, size, now = offsets[s], 1, 0
            memset(&states[0, 0, 0], 0, 4 * k * sizeof(double))
            scores[0, 0] = 0
            for n in range(first, offsets[s + 1]):
                gap = times[n] - times[n - 1] if n > first else 0
                fade = exp(-decay * gap)
                found = 0
                for b in range(size):
                    score = scores[now, b] - scores[now, 0]
                    if gap > 0:
                        score -= advance(&m, &states[now, b, 0], &children[0], gap, fade)
                    for y in range(k):
                        if evidence[n, y] > -INFINITY:
                            found = offer(&scores[1 - now, 0], &moves[n - first, 0], found, beam,
                                          score + evidence[n, y] + log_intensity(&m, &states[now, b, 0], y),
                                          <int>(b * k + y))
                for b in range(found):
                    memcpy(&states[1 - now, b, 0], &states[now, moves[n - first, b] // k, 0], 4 * k * sizeof(double))
                    states[1 - now, b, 3 * k + moves[n - first, b] % k] += 1
                size, now = found, 1 - now
                hear_signals(&work, size * k * (k + size + LOG_COST))
            b = 0
            for n in range(offsets[s + 1] - 1, first - 1, -1):
                labels[n] = moves[n - first, b] % k
                b = moves[n - first, b] // k
    return result
