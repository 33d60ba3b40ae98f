cimport cython


@cython.final
cdef class BaseFacts:
    cdef readonly int depth
    cdef readonly long long size
    cdef readonly bint is_complete
    cdef readonly BaseFacts below


cpdef BaseFacts facts_of(long long size)
