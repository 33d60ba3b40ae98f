cimport cython

from dynmsg._compiled cimport byte_primitives

cdef Py_ssize_t _STOP, _NUMBER, _OFFSET, _IS_CHANGED, _ROW, _MOST_RECORDS, _MOST_BYTES


@cython.final
cdef class Block:
    cdef readonly bytes data
    cdef bytes index
    cdef readonly Py_ssize_t count, changed

    cpdef Py_ssize_t start(self, Py_ssize_t at) except -1
    cpdef Py_ssize_t stop(self, Py_ssize_t at) except -1
    cpdef unsigned long long number(self, Py_ssize_t at) except? 1
    cpdef unsigned long long offset(self, Py_ssize_t at) except? 1
    cpdef bint is_changed(self, Py_ssize_t at) except -1
    cpdef bytes record(self, Py_ssize_t at)
    @cython.locals(builder=BlockBuilder, at=Py_ssize_t)
    cpdef Block part(self, Py_ssize_t first, Py_ssize_t last)
    @cython.locals(builder=BlockBuilder, at=Py_ssize_t)
    cpdef Block some(self, takes_next)


@cython.final
cdef class BlockBuilder:
    cdef bytearray data, index
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t changed, _closed

    cpdef bint is_full(self) except -1
    cdef int close(self, long long number, long long offset, bint is_changed) except -1
    cpdef add(self, bytes data, Py_ssize_t start, Py_ssize_t stop, long long number, long long offset)
    cdef int copy(self, Block block, Py_ssize_t at) except -1
    cdef int drop_unclosed(self) except -1
    cpdef Block built(self)
