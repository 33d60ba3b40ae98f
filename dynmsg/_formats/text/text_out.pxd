cimport cython

from dynmsg._compiled cimport byte_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats.walking cimport WireEntry, Walker
from dynmsg._wire cimport scalar_types

cdef bytes _ESCAPES
cdef list _INDENTS
cdef int FIXED32, MAX_DEPTH


@cython.final
cdef class TextPrinter(Walker):
    cdef bint unknown_fields, sort_all
    cdef public bint redacts
    cdef int margin

    @cython.locals(field=FieldModel, ordered=bytes, entries=list)
    cpdef fields(self, TypeModel model, bytes data, Py_ssize_t position, Py_ssize_t stop, int depth)
    @cython.locals(indent=bytes)
    cdef _field(self, FieldModel field, bytes data, Py_ssize_t start, Py_ssize_t stop, int depth)
    cdef _packed(self, FieldModel field, bytes data, Py_ssize_t start, Py_ssize_t stop, int depth)
    @cython.locals(entry=WireEntry, indent=bytes, key_field=FieldModel, value_field=FieldModel)
    cdef _map(self, FieldModel field, list entries, bytes data, int depth)
    @cython.locals(mark=Py_ssize_t, text=str)
    cpdef scalar(self, FieldModel field, bytes data, Py_ssize_t start, Py_ssize_t stop)
