from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.string cimport memcpy

from dynmsg._compiled cimport byte_primitives


cdef inline unsigned int code_at(str source, size_t position) noexcept:
    # The only read of the text in this file. Outside the text it gives 0, which ends every scan.
    if source is None or position >= <size_t>len(source):
        return 0
    return PyUnicode_READ(PyUnicode_KIND(source), PyUnicode_DATA(source), position)


cdef inline bint is_in_name(unsigned int code) noexcept:
    return c'a' <= (code | 32) <= c'z' or c'0' <= code <= c'9' or code == c'_'


cdef inline int hexadecimal(unsigned int code) noexcept:
    return code - 48 if c'0' <= code <= c'9' else (code | 32) - 87 if c'a' <= (code | 32) <= c'f' else -1


cdef inline Py_ssize_t space_end(str source, Py_ssize_t position) except -1:
    cdef unsigned int code = code_at(source, position)
    while code == c' ' or c'\t' <= code <= c'\r':
        position += 1
        code = code_at(source, position)
    return position


cdef inline Py_ssize_t name_end(str source, Py_ssize_t position) except -1:
    while is_in_name(code_at(source, position)):
        position += 1
    return position


cdef inline Py_ssize_t word_end(str source, Py_ssize_t position) except -1:
    cdef unsigned int code = code_at(source, position)
    while is_in_name(code) or code == c'-' or code == c'+' or code == c'.':
        position += 1
        code = code_at(source, position)
    return position


cdef inline Py_ssize_t punctuation_at(str source, Py_ssize_t position) except -1:
    while code_at(source, position) not in (c'{', c'}', c'<', c'>', c'#', c"'", c'"', 0):
        position += 1
    return position


cdef inline int escaped_byte(str source, Py_ssize_t position, Py_ssize_t* length) except -2:
    # Returns what the escape at a position stands for and sets its length, or returns -1 if it is not a common one.
    cdef unsigned int first = code_at(source, position + 1)
    cdef unsigned int second = code_at(source, position + 2)
    cdef unsigned int third = code_at(source, position + 3)
    cdef const char* letters = b"abfnrtv\\'\""
    cdef const char* meanings = b"\a\b\f\n\r\t\v\\'\""
    cdef int index
    length[0] = 4
    if first | 3 == c'3' and second | 7 == c'7' and third | 7 == c'7':
        return (first & 3) << 6 | (second & 7) << 3 | third & 7
    if first == c'x' and hexadecimal(second) >= 0 and hexadecimal(third) >= 0:
        return hexadecimal(second) << 4 | hexadecimal(third)
    length[0] = 2
    for index in range(10):
        if first == <unsigned char>letters[index]:
            return meanings[index]
    return -1


cdef inline Py_ssize_t unescape(bytearray out, str source, Py_ssize_t position, Py_UCS4 quote) except -1:
    cdef char[1024] block
    cdef Py_ssize_t count = 1024, length
    cdef int byte
    while count == 1024:
        count = 0
        while count < 1024:
            byte, length = code_at(source, position), 1
            if byte == c'\\':
                byte = escaped_byte(source, position, &length)
            elif byte == <int>quote or byte == c'\n' or byte == 0 or byte > 127:
                break
            if byte < 0:
                break
            block[count] = <char>byte
            count += 1
            position += length
        memcpy(byte_primitives.extended(out, count), block, count)
        if count == 1024:
            PyErr_CheckSignals()
    return position
