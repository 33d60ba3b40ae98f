from dynmsg._compiled cimport object_primitives
from dynmsg._messages.storage.core cimport State

cpdef bint equal(State left, State right, int depth=*) except -1
cpdef bint stays_equal(State old, State new) except -1
cdef bint _engine_can_compare(State left, State right) except -1
cdef bint _may_have_nan(State message) except -1
cpdef bint same_scalar(left, right) except -1
cpdef bint may_differ(State old, State new) except -1
