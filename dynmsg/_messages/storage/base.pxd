cimport cython

cdef list _OF_SMALL


@cython.final
cdef class BaseFacts:
    cdef readonly int depth
    cdef readonly long long size, most
    cdef readonly bint is_complete
    cdef readonly object file
    cdef readonly BaseFacts below


cpdef BaseFacts facts_of(size, file=*)

@cython.locals(facts=BaseFacts)
cpdef BaseFacts of_copy(size, file)
