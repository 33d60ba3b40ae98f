from dynmsg._compiled cimport object_primitives
from dynmsg._wire cimport wire

# Positions stay Python integers, since a false length may be as large as 2**64.
cdef tuple _value(data, position, int wire_type)
