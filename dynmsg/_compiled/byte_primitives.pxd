from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_GET_SIZE, PyByteArray_Resize
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcmp, memcpy

cdef extern from *:
    """
    /* As in Cython's own append: a bytearray grows within its allocation without a call, unless a view holds it. */
    static CYTHON_INLINE Py_ssize_t dynmsg_spare(PyObject *object) {
        PyByteArrayObject *array = (PyByteArrayObject *)object;
        if (array->ob_exports || array->ob_start != array->ob_bytes) return -1;
        return array->ob_alloc - Py_SIZE(array) - 1;
    }
    static CYTHON_INLINE void dynmsg_set_size(PyObject *object, Py_ssize_t size) {
        Py_SET_SIZE((PyVarObject *)object, size);
        ((PyByteArrayObject *)object)->ob_start[size] = 0;
    }
    """
    Py_ssize_t dynmsg_spare(bytearray out)
    void dynmsg_set_size(bytearray out, Py_ssize_t size)
    bint PY_LITTLE_ENDIAN


cdef inline char* extended(bytearray out, Py_ssize_t count) except NULL:
    # Makes `out` longer by a count that is not negative, and returns the start of the new part.
    cdef Py_ssize_t size = len(out)
    if count > dynmsg_spare(out) or not size:
        # Python gives a short array little room to grow, so that nearly each append would move it.
        PyByteArray_Resize(out, size + count + (size + 240 if size < 1 << 16 else 0))
    dynmsg_set_size(out, size + count)
    return PyByteArray_AS_STRING(out) + size


cdef inline int check_range(bytes data, Py_ssize_t start, Py_ssize_t stop) except -1:
    if not 0 <= start <= stop <= len(data):
        raise IndexError("a range lies outside its bytes")
    return 0


cdef inline int append(bytearray out, bytes data) except -1:
    cdef Py_ssize_t size = len(data)
    if size == 1:
        return append_byte(out, PyBytes_AS_STRING(data)[0])
    memcpy(extended(out, size), PyBytes_AS_STRING(data), size)
    return 0


cdef inline int append_byte(bytearray out, unsigned char byte) except -1:
    extended(out, 1)[0] = <char>byte
    return 0


cdef inline int append_range(bytearray out, bytes data, Py_ssize_t start, Py_ssize_t stop) except -1:
    check_range(data, start, stop)
    memcpy(extended(out, stop - start), PyBytes_AS_STRING(data) + start, stop - start)
    return 0


cdef inline int append_varint(bytearray out, unsigned long long number) except -1:
    cdef unsigned char[10] groups
    cdef int size = 0
    if number < 0x80:
        return append_byte(out, <unsigned char>number)
    while number >= 0x80:
        groups[size] = <unsigned char>(number | 0x80)
        number >>= 7
        size += 1
    groups[size] = <unsigned char>number
    memcpy(extended(out, size + 1), groups, size + 1)
    return 0


cdef inline int append_fixed(bytearray out, unsigned long long number, unsigned char size) except -1:
    cdef char* target = extended(out, size)
    cdef unsigned char index
    if PY_LITTLE_ENDIAN and size <= 8:
        memcpy(target, &number, size)
        return 0
    for index in range(size):
        target[index] = <char>number
        number >>= 8
    return 0


cdef inline unsigned long long fixed_at(bytes data, Py_ssize_t start, unsigned char size) except? 1:
    cdef const unsigned char* source = <const unsigned char*>PyBytes_AS_STRING(data)
    cdef unsigned long long number = 0
    check_range(data, start, start + size)
    if PY_LITTLE_ENDIAN and size <= 8:
        memcpy(&number, source + start, size)
        return number
    while size:
        size -= 1
        number = number << 8 | source[start + size]
    return number


cdef inline bytes part(bytes data, Py_ssize_t start, Py_ssize_t stop):
    check_range(data, start, stop)
    return PyBytes_FromStringAndSize(PyBytes_AS_STRING(data) + start, stop - start)


cdef inline int digest(bytes data, Py_ssize_t start, Py_ssize_t stop) except -1:
    cdef const unsigned char* source = <const unsigned char*>PyBytes_AS_STRING(data)
    cdef unsigned long long mixed = 0
    cdef Py_ssize_t index
    check_range(data, start, stop)
    for index in range(start, stop):
        mixed = (mixed * 251 + source[index]) & 0xFFFFFF
    return <int>((mixed ^ mixed >> 12) & 0xFFFF)


cdef inline bint same_ranges(
    bytes one, Py_ssize_t start, Py_ssize_t stop, bytes other, Py_ssize_t other_start, Py_ssize_t other_stop
) except -1:
    check_range(one, start, stop)
    check_range(other, other_start, other_stop)
    if stop - start != other_stop - other_start:
        return False
    return memcmp(PyBytes_AS_STRING(one) + start, PyBytes_AS_STRING(other) + other_start, stop - start) == 0


cdef inline int append_base64(bytearray out, bytes data, Py_ssize_t start, Py_ssize_t stop) except -1:
    cdef const char* digits = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
    cdef const unsigned char* source = <const unsigned char*>PyBytes_AS_STRING(data)
    cdef char* target
    cdef unsigned int bits
    check_range(data, start, stop)
    target = extended(out, (stop - start + 2) // 3 * 4)
    source += start
    stop -= start
    while stop > 0:
        bits = source[0] << 16 | (source[1] << 8 if stop > 1 else 0) | (source[2] if stop > 2 else 0)
        target[0] = digits[bits >> 18]
        target[1] = digits[bits >> 12 & 63]
        target[2] = digits[bits >> 6 & 63] if stop > 1 else c'='
        target[3] = digits[bits & 63] if stop > 2 else c'='
        source += 3
        target += 4
        stop -= 3
    return 0


cdef inline int append_decimal(bytearray out, unsigned long long number) except -1:
    cdef char[20] digits
    cdef int first = 20
    while number or first == 20:
        first -= 1
        digits[first] = <char>(48 + number % 10)
        number //= 10
    memcpy(extended(out, 20 - first), &digits[first], 20 - first)
    return 0


cdef inline bint append_quoted(bytearray out, bytes data, Py_ssize_t start, Py_ssize_t stop, bytes table) except -1:
    # Works in blocks. Each byte copies its whole row of the table, and then counts only the row's length.
    cdef const unsigned char* source = <const unsigned char*>PyBytes_AS_STRING(data)
    cdef const unsigned char* row
    cdef char* target
    cdef Py_ssize_t index, block_end, size
    cdef unsigned char all_bits = 0
    check_range(data, start, stop)
    check_range(table, 0, 256 * 8)
    append_byte(out, 34)
    while start < stop:
        block_end = stop if stop - start <= 4096 else start + 4096
        size = len(out)
        extended(out, 8 * (block_end - start))
        target = PyByteArray_AS_STRING(out)
        for index in range(start, block_end):
            all_bits |= source[index]
            row = <const unsigned char*>PyBytes_AS_STRING(table) + (<size_t>source[index] << 3)
            memcpy(&target[size], row, 8)
            size += row[7] & 7
        dynmsg_set_size(out, size)
        start = block_end
        if start < stop:
            PyErr_CheckSignals()
    append_byte(out, 34)
    return all_bits < 128
