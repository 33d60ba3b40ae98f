from dynmsg._compiled cimport object_primitives
from dynmsg._paths.places cimport Place


cdef class Match:
    cdef Place _place
