"""Loops over Gram matrices and sparse features, for the Gaussian-process solvers.

A symmetric N x N matrix is held in the upper triangle of a C array, which is LAPACK's lower triangle.
A sparse matrix is the three arrays of the CSR format.
"""

import numpy as np

from libc.string cimport memset

from pointproc._ext.signals cimport hear_signals

ctypedef Py_ssize_t idx


def add_separable(
    const double[:, ::1] inputs, const idx[::1] point, const double[:, ::1] tasks, const idx[::1] task, double[:, ::1] out
):
    """out[i, j] += inputs[point[i], point[j]] * tasks[task[i], task[j]], for j >= i."""
    cdef idx i, j, n = point.shape[0], work = 0
    cdef const double *c
    cdef const double *b
    with nogil:
        for i in range(n):
            hear_signals(&work, n - i)
            c, b = &inputs[point[i], 0], &tasks[task[i], 0]
            for j in range(i, n):
                out[i, j] += c[point[j]] * b[task[j]]


def scale_add_identity(const double[:, ::1] gram, const double[::1] s, double[:, ::1] out):
    """out = I + diag(s) gram diag(s), in the upper triangle."""
    cdef idx i, j, n = s.shape[0]
    cdef double si
    with nogil:
        for i in range(n):
            si = s[i]
            for j in range(i, n):
                out[i, j] = si * gram[i, j] * s[j]
            out[i, i] += 1


def square_sums(const double[:, ::1] upper, double[::1] by_row, double[::1] by_column):
    """Add the squares of the entries above the diagonal to the sums of their rows and of their columns."""
    cdef idx i, j, n = upper.shape[0]
    cdef double square, total
    with nogil:
        for i in range(n):
            total = 0
            for j in range(i + 1, n):
                square = upper[i, j] * upper[i, j]
                by_column[j] += square
                total += square
            by_row[i] += total


def contract_separable(
    const double[:, ::1] inverse, const double[::1] s, const double[::1] alpha, const double[::1] beta,
    const double[:, ::1] inputs, const idx[::1] point, const double[:, ::1] tasks, const idx[::1] task,
    double[:, ::1] by_inputs, double[:, ::1] by_tasks,
):
    """Add the derivatives of sum(G * K) by the two factors of K (see `add_separable`), each less its transpose.

    G = (beta alpha' + alpha beta' - diag(s) inverse diag(s)) / 2. Only j >= i is visited, with half of the diagonal.
    """
    cdef idx i, j, p, m, n = point.shape[0], work = 0
    cdef double g
    with nogil:
        for i in range(n):
            hear_signals(&work, n - i)
            p, m = point[i], task[i]
            for j in range(i, n):
                g = (0.25 if i == j else 0.5) * (beta[i] * alpha[j] + alpha[i] * beta[j] - s[i] * inverse[i, j] * s[j])
                by_inputs[p, point[j]] += g * tasks[m, task[j]]
                by_tasks[m, task[j]] += g * inputs[p, point[j]]


def mirror(double[:, ::1] matrix):
    """Copy the upper triangle onto the lower, in tiles that stay in the cache."""
    cdef idx tile, i, j, n = matrix.shape[0]
    with nogil:
        for tile in range(0, n, 32):
            for j in range(tile + 1, n):
                for i in range(tile, min(tile + 32, j)):
                    matrix[j, i] = matrix[i, j]


def sandwich(
    const idx[::1] indptr, const idx[::1] indices, const double[::1] data,
    const idx[::1] bounds, const double[::1] blocks, double[:, ::1] out,
):
    """out += U' R U, for sparse U. R is block diagonal: block b spans rows bounds[b]:bounds[b + 1]."""
    cdef idx[::1] slot = np.full(out.shape[0] + 1, -1, np.intp)
    cdef idx[::1] used = np.empty(out.shape[0] + 1, np.intp)
    cdef double[::1] row = np.empty(out.shape[0] + 1)
    cdef idx b, i, j, a, c, count, at = 0, work = 0
    cdef double weight
    cdef double *target
    with nogil:
        for b in range(bounds.shape[0] - 1):
            count = _list_columns(indices, indptr[bounds[b]], indptr[bounds[b + 1]], &slot[0], &used[0])
            for i in range(bounds[b], bounds[b + 1]):
                hear_signals(&work, indptr[bounds[b + 1]] - indptr[bounds[b]] + count * (indptr[i + 1] - indptr[i]))
                memset(&row[0], 0, count * sizeof(double))
                for j in range(bounds[b], bounds[b + 1]):  # row i of R U, over the block's columns
                    weight = blocks[at]
                    at += 1
                    for a in range(indptr[j], indptr[j + 1]):
                        row[slot[indices[a]]] += weight * data[a]
                for a in range(indptr[i], indptr[i + 1]):
                    weight, target = data[a], &out[indices[a], 0]
                    for c in range(count):
                        target[used[c]] += weight * row[c]
            _forget_columns(count, &slot[0], &used[0])


def block_forms(
    const idx[::1] left_indptr, const idx[::1] left_indices, const double[::1] left_data,
    const double[:, ::1] middle,
    const idx[::1] indptr, const idx[::1] indices, const double[::1] data,
    idx width, const idx[::1] bounds, double[::1] out,
):
    """The diagonal blocks of V middle U', for sparse V and U; U has `width` columns. None is the identity."""
    cdef idx[::1] slot = np.full(width + 1, -1, np.intp)
    cdef idx[::1] used = np.empty(width + 1, np.intp)
    cdef double[::1] row = np.empty(width + 1)
    cdef idx b, i, j, a, c, count, at = 0, work = 0
    cdef double weight, total
    cdef const double *source
    cdef bint identity = middle is None
    with nogil:
        for b in range(bounds.shape[0] - 1):
            count = _list_columns(indices, indptr[bounds[b]], indptr[bounds[b + 1]], &slot[0], &used[0])
            for i in range(bounds[b], bounds[b + 1]):
                hear_signals(&work, indptr[bounds[b + 1]] - indptr[bounds[b]] + count * (left_indptr[i + 1] - left_indptr[i]))
                memset(&row[0], 0, count * sizeof(double))
                for a in range(left_indptr[i], left_indptr[i + 1]):  # row i of V middle, over the block's columns
                    weight = left_data[a]
                    if not identity:
                        source = &middle[left_indices[a], 0]
                        for c in range(count):
                            row[c] += weight * source[used[c]]
                    elif slot[left_indices[a]] >= 0:
                        row[slot[left_indices[a]]] += weight
                for j in range(bounds[b], bounds[b + 1]):
                    total = 0
                    for a in range(indptr[j], indptr[j + 1]):
                        total += row[slot[indices[a]]] * data[a]
                    out[at] = total
                    at += 1
            _forget_columns(count, &slot[0], &used[0])


cdef inline void _forget_columns(idx count, idx *slot, const idx *used) noexcept nogil:
    """Undo `_list_columns`, for the next block."""
    cdef idx c
    for c in range(count):
        slot[used[c]] = -1


cdef inline idx _list_columns(const idx[::1] indices, idx first, idx last, idx *slot, idx *used) noexcept nogil:
    """List the distinct columns among indices[first:last] in `used`, and their positions there in `slot`."""
    cdef idx a, count = 0
    for a in range(first, last):
        if slot[indices[a]] < 0:
            slot[indices[a]] = count
            used[count] = indices[a]
            count += 1
    return count
