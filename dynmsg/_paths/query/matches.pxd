cimport cython

from dynmsg._paths.places cimport Place


@cython.no_gc
cdef class Match:
    cdef Place _place
