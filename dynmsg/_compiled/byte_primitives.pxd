from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_GET_SIZE, PyByteArray_Resize
from cpython.bytes cimport PyBytes_AS_STRING
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy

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


cdef inline char* extended(bytearray out, Py_ssize_t count) except NULL:
    # Makes `out` longer by a count that is not negative, and returns the start of the new part.
    cdef Py_ssize_t size = len(out)
    if count <= dynmsg_spare(out) and size:
        dynmsg_set_size(out, size + count)
    else:
        PyByteArray_Resize(out, size + count)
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
