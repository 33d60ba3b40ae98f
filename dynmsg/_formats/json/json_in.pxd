from dynmsg._compiled cimport object_primitives

cpdef _object(list pairs)
