cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats cimport encoding

cdef int MAX_DEPTH


cdef class Reader:
    cdef bint json, ignore_unknown, bytes_as_text
    cdef readonly list trail
    cdef bytearray _out

    @cython.locals(fields=dict, seen=dict, field=FieldModel, size=Py_ssize_t)
    cdef _message(self, node, TypeModel model, int depth)
    cdef _collection(self, node, FieldModel field, int depth)
    @cython.locals(key_field=FieldModel, value_field=FieldModel, keys=set, is_plain=bint)
    cdef _map(self, node, FieldModel field, int depth)
    cdef _one(self, node, FieldModel field, int depth)
    cdef _append(self, FieldModel field, value)
    cdef bint _is_skipped(self, node, FieldModel field) except -1
    cdef _scalar(self, node, FieldModel field)
    @cython.locals(field=FieldModel)
    cdef _well_known(self, node, TypeModel model, int depth)
    cdef _any(self, node, TypeModel model, int depth)
