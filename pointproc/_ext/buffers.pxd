"""Checked pointers into arrays, at a fraction of the cost of a typed memoryview."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer


cdef inline void *pointer(object array, Py_ssize_t itemsize, Py_ssize_t length, bint writes=False) except? NULL:
    """The data of a contiguous array of this length, or NULL for None. The caller keeps the array alive."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | (PyBUF_WRITABLE if writes else 0))
    cdef void *data = view.buf
    cdef Py_ssize_t found_size = view.itemsize, found_bytes = view.len
    PyBuffer_Release(&view)
    if found_size != itemsize or found_bytes != length * itemsize:
        raise ValueError(f"Expected {length} items of {itemsize} bytes, got {found_bytes} bytes in items of {found_size}.")
    return data
