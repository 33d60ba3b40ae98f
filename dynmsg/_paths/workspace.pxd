cimport cython

from dynmsg._messages.direct cimport scratch


@cython.final
cdef class Workspace:
    cdef object _message, _root
    cdef readonly dict drafts, indexes_by_key
    cdef public bint has_packed_partial

    cpdef bint is_small(self) except -1
    cpdef replace(self, message)
    cpdef result(self)
