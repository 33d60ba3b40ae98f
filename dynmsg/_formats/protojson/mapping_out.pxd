cimport cython

from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats.walking cimport WireEntry, Walker

cdef int MAX_DEPTH


cdef class MappingWalker(Walker):
    cdef readonly bint json
    cdef public bint proto_names, writes_hex
    cdef bint _defaults, _enum_numbers

    cdef open(self, bint is_mapping)
    cdef close(self, bint is_mapping)
    cdef item(self)
    cdef field_key(self, FieldModel field)
    cdef key(self, key)
    cdef string(self, bytes data, Py_ssize_t start, Py_ssize_t stop)
    cdef binary(self, bytes data, Py_ssize_t start, Py_ssize_t stop)
    cdef scalar(self, node)

    cdef message(self, TypeModel model, bytes data, Py_ssize_t start, Py_ssize_t stop, int depth)
    @cython.locals(field=FieldModel, ordered=bytes, entries=list, done=cython.int)
    cdef _fields(self, TypeModel model, bytes data, Py_ssize_t position, Py_ssize_t stop, int depth)
    @cython.locals(field=FieldModel)
    cdef _default_fields(self, TypeModel model, int after, int before, int depth)
    @cython.locals(index=Py_ssize_t, start=Py_ssize_t, end=Py_ssize_t, position=Py_ssize_t, is_packed=bint)
    cdef Py_ssize_t _list(self, FieldModel field, bytes data, Py_ssize_t stop, int depth) except -1
    @cython.locals(entry=WireEntry, value_field=FieldModel, has_bool_keys=bint)
    cdef _map(self, FieldModel field, list entries, bytes data, int depth)
    cdef whole_map(self, FieldModel field, bytes data)
    cdef value(self, FieldModel field, bytes data, Py_ssize_t start, Py_ssize_t stop, int depth)
    cdef numeric(self, FieldModel field, bytes data, Py_ssize_t start)
    cdef _node_of(self, FieldModel field, number)
    @cython.locals(field=FieldModel)
    cdef bint _well_known(self, TypeModel model, bytes data, Py_ssize_t start, Py_ssize_t stop, int depth) except -1
    cdef bint _string_form(self, TypeModel model, raw) except -1
    @cython.locals(field=FieldModel)
    cdef _unset(self, TypeModel model, int depth)
    cdef _only_value(self, FieldModel field, bytes data, int depth)
    cdef bint _any(self, TypeModel model, raw, int depth) except -1
    cdef _content(self, FieldModel field, bytes data, int depth)
