cimport cython

from dynmsg._compiled cimport byte_primitives

cdef list _ONE_BYTE


@cython.locals(bits=cython.ulonglong, out=bytearray)
cpdef bytes varint(number)

@cython.locals(number=cython.ulonglong, byte=cython.ulonglong, index=Py_ssize_t, size=Py_ssize_t)
cpdef tuple read_varint(data, Py_ssize_t start)
