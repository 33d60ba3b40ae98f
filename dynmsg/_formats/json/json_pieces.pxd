cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats cimport encoding
from dynmsg._formats.protojson.tree_in cimport Reader


@cython.final
cdef class PieceReader(Reader):
    cdef str _source
    cdef object _decode

    @cython.locals(field=FieldModel)
    cdef Py_ssize_t _object(self, TypeModel model, Py_ssize_t position, int depth) except -1
    @cython.locals(first=Py_ssize_t, start=Py_ssize_t, size=Py_ssize_t)
    cdef Py_ssize_t _list(self, FieldModel field, Py_ssize_t position, int depth) except -1
    cdef Py_ssize_t _child(self, FieldModel field, Py_ssize_t position, int depth) except -1
    cdef Py_ssize_t _token(self, Py_ssize_t position) except -1
    cdef bint _is_at(self, Py_UCS4 character, Py_ssize_t position) except -1
    cdef Py_ssize_t _after(self, Py_UCS4 character, Py_ssize_t position) except -1


cdef bint _is_plain_child(FieldModel field) except -1
