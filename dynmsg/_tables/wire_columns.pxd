cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._paths.on_bytes.finding cimport Finder, Hop
from dynmsg._wire.blocks cimport Block


@cython.final
cdef class _Labelled:
    cdef object kind, convert


@cython.final
cdef class _ColumnPath:
    cdef Hop hop
    cdef bint is_list


cdef class Scanner(Finder):
    cdef Hop hop
    cdef list all_kinds, all_values, kinds, values

    @cython.locals(at=Py_ssize_t, rows=Py_ssize_t)
    cpdef Py_ssize_t scan(self, Block block, Py_ssize_t first, list kinds, list values) except -1
    @cython.locals(column=_ColumnPath, index=Py_ssize_t, row=Py_ssize_t)
    cdef Py_ssize_t at_value(self, Hop hop, Py_ssize_t offset, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int _make_one_cell(self, Py_ssize_t row, bint is_list) except -1
    @cython.locals(labelled=_Labelled)
    cdef Py_ssize_t found(self, Hop hop, stored) except -1
