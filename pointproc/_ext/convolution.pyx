"""The sums behind the convolution kernels.

A Gaussian in the distance between two times is an integral over a third time, and the trapezoid rule on a regular grid
gives that integral almost exactly. With times u in grid steps,

    exp(-sharpness (u - v)^2 / 2) = sqrt(2 sharpness / pi) * sum over nodes n of exp(-sharpness (u - n)^2) exp(-sharpness (v - n)^2).

So a double sum over the posts of two streams is a dot product of sparse features, one for each word and node.
"""

from libc.math cimport ceil, exp
from libc.stdint cimport int32_t, int64_t

from pointproc._ext.signals cimport hear_signals


def fill_columns(
    const int64_t[::1] word_ends, const double[::1] times, const double[::1] counts, const int32_t[::1] streams,
    double sharpness, double reach, Py_ssize_t word, Py_ssize_t first, Py_ssize_t last, double node,
    double[:, ::1] bells, int32_t[::1] slots,
    int32_t[::1] indptr, int32_t[::1] indices, double[::1] values, double[::1] slopes,
):
    """Write feature columns in CSC form until the outputs are nearly full, and return how many, and where to go on.

    The occurrences of each word are sorted by time and end at `word_ends[word]`. Those in `first:last` are within `reach`
    of `node`. `values` sums count * exp(-sharpness d^2) by stream, and `slopes` the same times d^2. `bells` (two numbers
    an occurrence) and `slots` (-1 for each stream) are work space. The outputs must have room for one entry a stream.
    """
    cdef Py_ssize_t columns = 0, filled = 0, start, i, at, work = 0
    cdef double d, step = exp(-2 * sharpness)
    with nogil:
        indptr[0] = 0
        while word < word_ends.shape[0] and filled + slots.shape[0] <= values.shape[0]:
            while first < last and times[first] < node - reach:
                first += 1
            if first == word_ends[word]:
                word += 1
                continue
            if first == last:
                node = ceil(times[first] - reach)
            while last < word_ends[word] and (last == first or times[last] <= node + reach):
                d = times[last] - node
                bells[last, 0] = counts[last] * exp(-sharpness * d * d)
                bells[last, 1] = exp(sharpness * (2 * d - 1))
                last += 1
            hear_signals(&work, last - first)
            start = filled
            for i in range(first, last):
                at = slots[streams[i]]
                if at < 0:
                    at = filled
                    filled += 1
                    slots[streams[i]] = <int32_t>at
                    indices[at] = streams[i]
                    values[at] = slopes[at] = 0
                d = times[i] - node
                values[at] += bells[i, 0]
                slopes[at] += bells[i, 0] * d * d
                # From node to node a Gaussian changes by a ratio, which itself changes by a constant.
                bells[i, 0] *= bells[i, 1]
                bells[i, 1] *= step
            for at in range(start, filled):
                slots[indices[at]] = -1
            columns += 1
            indptr[columns] = <int32_t>filled
            node += 1
    return columns, (word, first, last, node)


def add_outer_products(
    const int32_t[::1] left_indptr, const int32_t[::1] left_indices, const double[::1] left,
    const int32_t[::1] right_indptr, const int32_t[::1] right_indices, const double[::1] right,
    const int64_t[::1] columns, bint half, double[:, ::1] out,
):
    """out += left[:, columns] @ right[:, columns].T, for two CSC matrices.

    With `half`, the matrices are the same, and each product is added on one side of the diagonal only, either side.
    """
    cdef Py_ssize_t c, i, j, start, end, work = 0
    cdef double value
    cdef double* row
    with nogil:
        for c in range(columns.shape[0]):
            start, end = right_indptr[columns[c]], right_indptr[columns[c] + 1]
            for i in range(left_indptr[columns[c]], left_indptr[columns[c] + 1]):
                hear_signals(&work, end - start)
                value, row = left[i], &out[left_indices[i], 0]
                for j in range(i if half else start, end):
                    row[right_indices[j]] += value * right[j]
