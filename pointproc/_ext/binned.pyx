"""The likelihood of binned counts."""

from libc.math cimport exp


def poisson(const double[::1] counts, const double[::1] offset, const double[::1] f, double[::1] rate, double[::1] slope):
    """Return sum(counts * eta - exp(eta)), where eta = f + offset.

    `slope` receives the first derivative by f. `rate` receives exp(eta), which is minus the second and the third.
    """
    cdef Py_ssize_t i
    cdef double eta, total = 0
    with nogil:
        for i in range(counts.shape[0]):
            eta = f[i] + offset[i]
            rate[i] = exp(eta)
            slope[i] = counts[i] - rate[i]
            total += counts[i] * eta - rate[i]
    return total
