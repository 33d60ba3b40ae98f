cimport cython

from dynmsg._compiled cimport byte_primitives, float_primitives

cdef bint _IS_COMPILED
cdef list _POWERS

cpdef text_of(stored)
cpdef utf8_of(value)
cpdef double to_float32(double number) except? -1

@cython.locals(places=cython.int, power=cython.double)
cpdef double shortest_float32(double number) except? -1

@cython.locals(places=cython.int, power=cython.double, digits=cython.ulonglong, unit=cython.ulonglong, point=Py_ssize_t)
cdef append_float32(bytearray out, double number)

@cython.locals(power=cython.double, scaled=cython.double, places=cython.int)
cdef int _places_needed(double size) except -2
