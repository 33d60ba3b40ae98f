cimport cython

from dynmsg._compiled cimport byte_primitives, object_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats.walking cimport Walker

cdef int _LENGTH


cdef class PairWalker(Walker):
    @cython.locals(
        found=list, i=Py_ssize_t, j=Py_ssize_t, old_start=Py_ssize_t, new_start=Py_ssize_t, ours=FieldModel,
        theirs=FieldModel, field=FieldModel,
    )
    cdef list differing(self, TypeModel model, bytes old, bytes new, marked)
    @cython.locals(field=FieldModel)
    cdef FieldModel _field_at(self, TypeModel model, bytes data, Py_ssize_t position, int previous)
    cdef Py_ssize_t _end_of_run(self, FieldModel field, bytes data, Py_ssize_t position) except -1
    @cython.locals(values=list, position=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t)
    cdef list values(self, FieldModel field, bytes run, Py_ssize_t most)
    @cython.locals(position=Py_ssize_t)
    cdef bytes only_value(self, FieldModel field, bytes message)
    @cython.locals(entry_type=TypeModel, values=dict, position=Py_ssize_t, start=Py_ssize_t, is_whole=bint)
    cdef dict by_key(self, FieldModel field, bytes run)
    cdef scalar(self, FieldModel field, bytes value)
