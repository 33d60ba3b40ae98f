from libc.math cimport rint
from libc.string cimport memcpy

from dynmsg._compiled cimport byte_primitives


cdef inline double narrowed(double number) noexcept:
    return <float>number


cdef inline double nearest_whole(double number) noexcept:
    return rint(number)


cdef inline int append_real(bytearray out, double number, bint is_double) except -1:
    cdef float narrow = <float>number
    cdef unsigned int narrow_bits = 0
    cdef unsigned long long bits = 0
    if is_double:
        memcpy(&bits, &number, 8)
        return byte_primitives.append_fixed(out, bits, 8)
    memcpy(&narrow_bits, &narrow, 4)
    return byte_primitives.append_fixed(out, narrow_bits, 4)


cdef inline double real_at(bytes data, Py_ssize_t start, bint is_double) except? -1:
    cdef unsigned long long bits = byte_primitives.fixed_at(data, start, 8 if is_double else 4)
    cdef unsigned int narrow_bits = <unsigned int>bits
    cdef double number = 0
    cdef float narrow = 0
    memcpy(&number, &bits, 8)
    memcpy(&narrow, &narrow_bits, 4)
    return number if is_double else narrow
