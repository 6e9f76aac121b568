"""Lets Ctrl-C through loops that run without the GIL."""

from cpython.exc cimport PyErr_CheckSignals

cdef enum:
    WORK_BETWEEN_SIGNALS = 1 << 24  # steps of an inner loop: a few hundredths of a second


cdef inline int hear_signals(Py_ssize_t* work, Py_ssize_t added) except -1 nogil:
    """Count the work done, and now and then let Ctrl-C through."""
    work[0] += added
    if work[0] > WORK_BETWEEN_SIGNALS:
        work[0] = 0
        with gil:
            PyErr_CheckSignals()
    return 0
