"""Number rows by their hashes, and sort posts into threads, in time linear in the rows."""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

import numpy as np


cdef inline int32_t* slot_of(uint64_t key, int32_t* slots, uint64_t mask, const uint64_t* keys) noexcept nogil:
    """The slot that holds the number of `key`, or else the empty one where it belongs."""
    cdef uint64_t at = key & mask
    while slots[at] >= 0 and keys[slots[at]] != key:
        at = (at + 1) & mask
    return slots + at


def numbered(const uint64_t[::1] hashes):
    """Each row's number, counting distinct hashes in the order in which they appear, and the first row of each."""
    cdef Py_ssize_t n = 0, size = hashes.shape[0]
    cdef int32_t code, count = 0
    cdef uint64_t mask = 255
    cdef int32_t* slot
    cdef int32_t[::1] slots, codes = np.empty(size, np.int32)
    cdef uint32_t[::1] firsts = np.empty(size, np.uint32)
    cdef uint64_t[::1] keys = np.empty(size, np.uint64)
    while n < size:
        mask = 4 * mask + 3
        slots = np.full(mask + 1, -1, np.int32)
        with nogil:
            for code in range(count):
                slot_of(keys[code], &slots[0], mask, &keys[0])[0] = code
            while n < size and <uint64_t>count <= mask // 4:
                slot = slot_of(hashes[n], &slots[0], mask, &keys[0])
                if slot[0] < 0:
                    slot[0], keys[count], firsts[count] = count, hashes[n], n
                    count += 1
                codes[n] = slot[0]
                n += 1
    return np.asarray(codes), np.asarray(firsts)[:count]


cdef struct Post:
    int64_t time
    uint32_t row
    uint32_t claim


cdef void sort_by_time(Post* posts, Py_ssize_t size, Post* spare) noexcept nogil:
    """A stable merge sort. `spare` has room for half of the posts."""
    cdef Py_ssize_t at, left = 0, half = size // 2, right = half
    cdef Post post
    cdef bint later
    if size <= 32:
        for right in range(1, size):
            at, post = right, posts[right]
            while at and posts[at - 1].time > post.time:
                posts[at] = posts[at - 1]
                at -= 1
            posts[at] = post
        return
    sort_by_time(posts, half, spare)
    sort_by_time(posts + half, size - half, spare)
    if posts[half - 1].time > posts[half].time:
        memcpy(spare, posts, half * sizeof(Post))
        while left < half and right < size:
            later = posts[right].time < spare[left].time
            posts[left + right - half] = (posts + right if later else spare + left)[0]
            right += later
            left += not later
        memcpy(posts + left + right - half, spare + left, (half - left) * sizeof(Post))


cdef void lead_with_source(Post* posts, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t n, best = 0
    for n in range(1, size):
        if posts[n].claim > posts[best].claim:
            best = n
    cdef Post source = posts[best]
    memmove(posts + 1, posts, best * sizeof(Post))
    posts[0] = source


def thread_order(const int32_t[::1] threads, Py_ssize_t count, const int64_t[::1] times, const uint8_t[::1] claims):
    """Sort posts by their threads, which are numbered below `count`: the source first, and then by time.

    The source is the earliest post with the thread's highest claim, if that is above 0. Times are in microseconds, and
    the largest int64 stands for none. Returns the order, and in that order whether each post is a source, and its hours
    (or NaN) since the thread's first post that has a time.
    """
    cdef Py_ssize_t n, thread, start = 0, size = threads.shape[0]
    cdef int64_t origin
    cdef uint32_t[::1] ends = np.zeros(count + 1, np.uint32), order = np.empty(size, np.uint32)
    cdef uint8_t[::1] is_source = np.zeros(size, np.uint8)
    cdef double[::1] hours = np.empty(size)
    cdef double nan = np.nan
    cdef int64_t[::1] room = np.empty(3 * size + 1, np.int64)  # for the posts, and half as many spare ones
    cdef Post* posts = <Post*>&room[0]
    with nogil:
        for n in range(size):
            ends[threads[n] + 1] += 1
        for thread in range(count):
            ends[thread + 1] += ends[thread]
        for n in range(size):
            posts[ends[threads[n]]] = Post(times[n], n, claims[n])
            ends[threads[n]] += 1
        for thread in range(count):
            sort_by_time(posts + start, ends[thread] - start, posts + size)
            lead_with_source(posts + start, ends[thread] - start)
            is_source[start], origin = posts[start].claim > 0, INT64_MAX
            for n in range(start, ends[thread]):
                if origin == INT64_MAX:
                    origin = posts[n].time
                order[n] = posts[n].row
                hours[n] = nan if posts[n].time == INT64_MAX else (posts[n].time - origin) / 3.6e9
            start = ends[thread]
    return np.asarray(order), np.asarray(is_source).view(bool), np.asarray(hours)
