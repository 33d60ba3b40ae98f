cimport cython


@cython.final
cdef class AlterationCheck:
    cdef public object latest, kept_file
    cdef object _model, _search
    cdef bint _is_likely_record
