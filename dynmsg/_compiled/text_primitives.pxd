from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.string cimport memcmp, memcpy

from dynmsg._compiled cimport byte_primitives, object_primitives


cdef inline unsigned int code_at(str source, size_t position) noexcept:
    # Outside the text it gives 0, which ends every scan.
    if source is None or position >= <size_t>len(source):
        return 0
    return PyUnicode_READ(PyUnicode_KIND(source), PyUnicode_DATA(source), position)


cdef inline const unsigned char* narrow_text(str source, size_t position) noexcept:
    # For speed: the characters of a text that has a byte for each, or else NULL. Python ends them with a 0.
    if source is None or position > <size_t>len(source) or PyUnicode_KIND(source) != 1:
        return NULL
    return <const unsigned char*>PyUnicode_DATA(source)


cdef inline Py_UCS4 character_at(str source, Py_ssize_t position) noexcept:
    return code_at(source, position)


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


cdef inline Py_ssize_t json_space_end(str source, Py_ssize_t position) except -1:
    cdef const unsigned char* text = narrow_text(source, position)
    if text != NULL:
        if text[position] == c'\n':
            position += 1
            while len(source) - position >= 8 and memcmp(text + position, b"        ", 8) == 0:
                position += 8
        while text[position] == c' ':
            position += 1
        if text[position] > c' ':
            return position
    while code_at(source, position) in (c' ', c'\n', c'\r', c'\t'):
        position += 1
    return position


cdef inline Py_ssize_t json_plain_end(str source, Py_ssize_t position) except -1:
    cdef const unsigned char* text = narrow_text(source, position)
    cdef unsigned int code
    while text != NULL and text[position] > c'"' and text[position] != c'\\':
        position += 1
    code = code_at(source, position)
    while code >= c' ' and code != c'"' and code != c'\\':
        position += 1
        code = code_at(source, position)
    return position


cdef inline str word_at(str source, Py_ssize_t start, Py_ssize_t stop, list known):
    cdef const unsigned char* text = narrow_text(source, stop)
    cdef size_t place
    cdef str word
    if text == NULL or not 0 <= start < stop or len(known) < 256:
        return source[start:stop]
    place = (<size_t>(stop - start) * 37 + text[start] * 11 + text[start + (stop - start) // 2] * 5 + text[stop - 1]) & 255
    word = known[place]
    if len(word) != stop - start or PyUnicode_KIND(word) != 1 or memcmp(PyUnicode_DATA(word), text + start, stop - start):
        word = known[place] = source[start:stop]
    return word


cdef inline Py_ssize_t digits_end(str source, Py_ssize_t position) except -1:
    while c'0' <= code_at(source, position) <= c'9':
        position += 1
    return position


cdef inline int append_utf8(bytearray out, str source, Py_ssize_t start, Py_ssize_t stop) except -1:
    if not 0 <= start <= stop <= len(source):
        raise IndexError("a range lies outside its text")
    if not object_primitives.is_ascii(source):
        return byte_primitives.append(out, source[start:stop].encode())
    memcpy(byte_primitives.extended(out, stop - start), <const char*>PyUnicode_DATA(source) + start, stop - start)
    return 0


cdef inline unsigned int base64_digit(unsigned int code) noexcept:
    # Returns the digit's value, in either alphabet, or 64 for anything else. The table starts at '+'.
    cdef const unsigned char* values = <const unsigned char*>(
        b">@>@?456789:;<=@@@@@@@\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10\x11\x12\x13\x14"
        b"\x15\x16\x17\x18\x19@@@@?@\x1a\x1b\x1c\x1d\x1e\x1f !\"#$%&'()*+,-./0123"
    )
    return values[code - c'+'] if c'+' <= code <= c'z' else 64


cdef inline Py_ssize_t decode_base64(bytearray out, str source, Py_ssize_t position) except -1:
    cdef char[3072] block
    cdef Py_ssize_t count = 3072
    cdef unsigned int first = 64, second = 64, third = 64, fourth = 64
    while count == 3072:
        count = 0
        while count < 3072:
            first, second = base64_digit(code_at(source, position)), base64_digit(code_at(source, position + 1))
            third, fourth = base64_digit(code_at(source, position + 2)), base64_digit(code_at(source, position + 3))
            block[count] = <char>(first << 2 | second >> 4)
            block[count + 1] = <char>(second << 4 | third >> 2 & 15)
            block[count + 2] = <char>(third << 6 | fourth)
            if (first | second | third | fourth) & 64:
                break
            count += 3
            position += 4
        memcpy(byte_primitives.extended(out, count), block, count)
        if count == 3072:
            PyErr_CheckSignals()
    if (first | second) & 64:
        return position
    memcpy(byte_primitives.extended(out, 1 if third & 64 else 2), &block[count], 1 if third & 64 else 2)
    if code_at(source, position + 3) == c'=' and (third < 64 or code_at(source, position + 2) == c'='):
        return position + 4
    return position + (2 if third & 64 else 3)
