from dynmsg._compiled cimport object_primitives
from dynmsg._messages.storage.core cimport State

cpdef bint equal(State left, State right, int depth=*) except -1
cdef bint _engine_is_exact(State left, State right) except -1
cpdef bint same_scalar(left, right) except -1
cpdef bint may_differ(State old, State new) except -1
