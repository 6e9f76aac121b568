"""Fitting kernels with a delay, and influence that varies with the parent's time."""
