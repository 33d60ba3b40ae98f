cimport cython

from dynmsg._compiled cimport byte_primitives, object_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats cimport encoding, walking
from dynmsg._formats.walking cimport Walker

cdef int MAX_DEPTH, START_GROUP, _LARGE_FIELD, _WINDOW, _LONGEST_HEADER, _LONGEST_SOUND_HEADER


@cython.final
cdef class _SkeletonScan:
    cdef object file
    cdef readonly bytearray out
    cdef Walker walker
    cdef bytes window
    cdef long long tag
    cdef Py_ssize_t budget, window_start, start, end

    @cython.locals(field=FieldModel, done=Py_ssize_t, start=Py_ssize_t, end=Py_ssize_t, mark=Py_ssize_t, is_large=bint)
    cpdef message(self, TypeModel model, Py_ssize_t position, Py_ssize_t stop, int depth)
    @cython.locals(field=FieldModel)
    cdef FieldModel _large_field(self, TypeModel model, Py_ssize_t start, Py_ssize_t end)
    @cython.locals(index=Py_ssize_t)
    cdef bint _read_header(self, Py_ssize_t position, Py_ssize_t stop) except -1
    cdef _copy(self, Py_ssize_t start, Py_ssize_t stop)
