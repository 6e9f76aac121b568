"""Quick looks at a whole column of ids or a whole JSON file, which tell the readers what needs a closer one."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memset

import numpy as np


# The structures of Arrow's C stream interface, and its layout of a string view.
cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags, n_children
    void* children
    void* dictionary
    void (*release)(ArrowSchema*) noexcept
    void* private_data

cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const uint8_t** buffers  # validity bits, views, and then the bytes of the long strings
    void* children
    void* dictionary
    void (*release)(ArrowArray*) noexcept
    void* private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept

cdef struct View:
    int32_t length
    uint8_t start[4]  # a string of up to 12 bytes lies here, running on over the next two fields
    int32_t buffer, offset


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline bint is_letter(uint8_t byte) noexcept nogil:
    return <uint8_t>((byte | 32) - 97) < 26


cdef inline bint has_mark(const uint8_t* text, Py_ssize_t length) noexcept nogil:
    """Whether a string holds a point, a comma or a plus."""
    cdef uint64_t digit_bits = 0x1010101010101010ULL
    cdef uint64_t[3] words
    cdef Py_ssize_t at
    if 8 <= length <= 24:  # every digit has a bit that the marks lack, and three words cover the string
        memcpy(&words[0], text, 8)
        memcpy(&words[1], text + (length >> 1) - 4, 8)
        memcpy(&words[2], text + length - 8, 8)
        if words[0] & words[1] & words[2] & digit_bits == digit_bits:
            return False
    for at in range(length):
        if text[at] == c"." or text[at] == c"," or text[at] == c"+":
            return True
    return False


cdef inline bint is_plain(const uint8_t* text, Py_ssize_t length) noexcept nogil:
    if length == 0 or not (is_digit(text[length - 1]) or (length > 4 and is_letter(text[length - 1]))):
        return False
    return not has_mark(text, length) if is_digit(text[0]) else is_letter(text[0])


cdef void mark_odd(const ArrowArray* chunk, uint8_t* odd) noexcept nogil:
    cdef const uint8_t* valid = chunk.buffers[0]
    cdef const uint8_t* text
    cdef const View* view
    cdef Py_ssize_t n
    for n in range(chunk.offset, chunk.offset + chunk.length):
        if valid == NULL or valid[n >> 3] >> (n & 7) & 1:
            view = <const View*>chunk.buffers[1] + n
            text = <const uint8_t*>view + 4 if view.length <= 12 else chunk.buffers[2 + view.buffer] + view.offset
            if not is_plain(text, view.length):
                odd[n - chunk.offset] = True


def odd_ids(ids):
    """The rows of a Polars column of strings that are neither null nor a plain id.

    A plain id starts and ends with an ASCII letter or digit. If it starts with a digit, it has no point, comma or
    plus; and if it ends with a letter, it is longer than a word such as NULL.
    """
    capsule = ids.__arrow_c_stream__()
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    cdef ArrowSchema schema
    cdef ArrowArray chunk
    cdef Py_ssize_t done = 0
    if stream.get_schema(stream, &schema):
        raise RuntimeError("the column does not tell its Arrow type")
    layout = <bytes>schema.format
    schema.release(&schema)
    if layout != b"vu":
        raise TypeError(f"expected Arrow string views, got the format {layout.decode()!r}")
    result = np.zeros(len(ids), np.uint8)
    cdef uint8_t[::1] odd = result
    while done < odd.shape[0]:
        if stream.get_next(stream, &chunk) or chunk.release == NULL:
            raise RuntimeError("the column's Arrow stream ends early")
        with nogil:
            mark_odd(&chunk, &odd[done])
        done += chunk.length
        chunk.release(&chunk)
    return np.flatnonzero(result.view(bool))


cdef enum Kind:
    PLAIN, NESTED, ROUNDED

cdef struct Key:
    Py_ssize_t start, length  # with its opening quote
    Kind kind


cdef inline Kind kind_of(const uint8_t* at, const uint8_t* last) noexcept nogil:
    """The kind of the JSON value that follows."""
    while at < last and (at[0] <= c" " or at[0] == c"-"):
        at += 1
    if not is_digit(at[0]):
        return NESTED if at[0] == c"{" or at[0] == c"[" else PLAIN
    cdef const uint8_t* start = at
    while at < last and is_digit(at[0]):
        at += 1
    if at[0] == c"." and at - start > 15:
        return ROUNDED
    while at < last and (at[0] == c"." or is_digit(at[0])):
        at += 1
    return ROUNDED if at < last and at[0] | 32 == c"e" and at[1] != c"-" else PLAIN


def json_keys(const uint8_t[::1] data):
    """The set of (key, kind) in JSON text, at any depth, with each key as it is spelled there.

    The kind is "nested" for an object or array, "rounded" for a float that has 16 digits or a positive exponent, and
    else "plain". Nothing is parsed: a string that starts with a colon adds a key of punctuation.
    """
    cdef Key[1024] seen
    cdef Key* key
    cdef Kind kind
    cdef uint32_t ending, before = 0
    cdef Py_ssize_t start, stop, at = 0, last = data.shape[0] - 1
    cdef const uint8_t* text = &data[0]
    cdef const uint8_t* colon
    memset(seen, 0, sizeof(seen))
    found = set()
    while at < last:
        colon = <const uint8_t*>memchr(text + at, c":", last - at)
        if colon == NULL:
            break
        at, stop = colon - text + 1, colon - text - 1
        while stop > 0 and text[stop] <= c" ":
            stop -= 1
        if stop < 2 or text[stop] != c'"' or text[stop - 1] == c"\\":
            continue
        # Records repeat their keys in order, so the ends of this key and the last nearly always tell which it is.
        memcpy(&ending, text + max(stop - 4, 0), 4)
        kind = kind_of(colon + 1, text + last)
        key, before = &seen[<uint32_t>((31 * before + ending + <int>kind) * 2654435761U) >> 22], ending
        if key.length and key.kind == kind and not memcmp(text + key.start, text + stop - key.length, key.length):
            continue
        start = stop - 1
        while start > 0 and (text[start] != c'"' or text[start - 1] == c"\\"):
            start -= 1
        key[0] = Key(start, stop - start, kind)
        found.add((text[start + 1 : stop], ("plain", "nested", "rounded")[<int>kind]))
    return found


def has_half_pair(const uint8_t[::1] data):
    """Whether JSON text may hold the escape of a leading surrogate with no escape after it: half of an emoji."""
    cdef const uint8_t* at = &data[0]
    cdef const uint8_t* end = at + data.shape[0]
    while end - at > 7:
        at = <const uint8_t*>memchr(at, c"\\", end - at - 7)
        if at == NULL:
            break
        if at[1] == c"u" and at[2] | 32 == c"d" and c"8" <= at[3] | 32 <= c"b" and (at[6] != c"\\" or at[7] != c"u"):
            return True
        at += 2
    return False
