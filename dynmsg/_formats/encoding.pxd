cimport cython

from dynmsg._compiled cimport byte_primitives, float_primitives, object_primitives, text_primitives
from dynmsg._descriptors.model cimport FieldModel
from dynmsg._wire cimport wire

cdef int _VARINT, _FIXED64, _LENGTH

cdef int append_text(bytearray out, FieldModel field, str text) except -1
cdef int append_bytes(bytearray out, FieldModel field, bytes data) except -1
cdef int append_number(bytearray out, FieldModel field, number) except -1
cdef Py_ssize_t begin(bytearray out, FieldModel field) except -1
cdef int append_bare_number(bytearray out, FieldModel field, number) except -1
cdef int finish(bytearray out, FieldModel field, Py_ssize_t start) except -1

@cython.locals(number=cython.ulonglong)
cdef Py_ssize_t begin_packed(bytearray out, FieldModel field) except -1

@cython.locals(size=Py_ssize_t)
cdef int finish_length(bytearray out, Py_ssize_t start) except -1
