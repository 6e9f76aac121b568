"""Random numbers by SplitMix64 (Steele, Lea and Flood 2014), whose state is one integer."""

from libc.stdint cimport int64_t, uint64_t


cdef inline uint64_t scrambled(uint64_t x) noexcept nogil:
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline double next_uniform(uint64_t *state) noexcept nogil:
    """Strictly between 0 and 1."""
    state[0] += 0x9E3779B97F4A7C15ULL
    return (<double><int64_t>(scrambled(state[0]) >> 12) + 0.5) / 4503599627370496.0
