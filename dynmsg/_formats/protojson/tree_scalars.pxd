from dynmsg._descriptors.model cimport FieldModel

cpdef read_text(node, expected)
cdef _numeral(node, expected)
cpdef _integer(FieldModel field, node)
cpdef _enum(FieldModel field, node)
