cimport cython

from dynmsg._compiled cimport byte_primitives, object_primitives
from dynmsg._descriptors.model cimport FieldModel
from dynmsg._wire cimport wire

cdef int append_bytes(bytearray out, FieldModel field, bytes data) except -1
cdef int append_number(bytearray out, FieldModel field, number) except -1
cdef Py_ssize_t begin(bytearray out, FieldModel field) except -1

@cython.locals(size=Py_ssize_t)
cdef int finish(bytearray out, FieldModel field, Py_ssize_t start) except -1
