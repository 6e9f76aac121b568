"""Number rows by their hashes, and sort posts into threads, in time linear in the rows."""

from libc.math cimport NAN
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
    """Sort posts by their threads, the `count` codes of `numbered`: the source first, and then by time.

    The source is the earliest post with the thread's highest claim, if that is above 0. Times are in microseconds, and
    the largest int64 stands for none. Returns the order, and in that order whether each post is a source, and its hours
    (or NaN) since the thread's first post that has a time.
    """
    cdef Py_ssize_t n, thread, size, start = 0, total = threads.shape[0]
    cdef int64_t origin
    cdef uint32_t[::1] ends = np.zeros(count + 1, np.uint32), order = np.empty(total, np.uint32)
    cdef uint8_t[::1] is_source = np.zeros(total, np.uint8)
    cdef double[::1] hours = np.empty(total)
    cdef int64_t[::1] room = np.empty(3 * total + 1, np.int64)  # for the largest thread, and half as much to spare
    cdef Post* posts = <Post*>&room[0]
    with nogil:
        for n in range(total):
            ends[threads[n] + 1] += 1
        for thread in range(count):
            ends[thread + 1] += ends[thread]
        for n in range(total):
            order[ends[threads[n]]] = n
            ends[threads[n]] += 1
        for thread in range(count):
            size = ends[thread] - start
            for n in range(size):
                posts[n] = Post(times[order[start + n]], order[start + n], claims[order[start + n]])
            sort_by_time(posts, size, posts + size)
            lead_with_source(posts, size)
            is_source[start], origin = posts[0].claim > 0, INT64_MAX
            for n in range(size):
                if origin == INT64_MAX:
                    origin = posts[n].time
                order[start + n] = posts[n].row
                hours[start + n] = NAN if posts[n].time == INT64_MAX else (posts[n].time - origin) / 3.6e9
            start += size
    return np.asarray(order), np.asarray(is_source).view(bool), np.asarray(hours)
