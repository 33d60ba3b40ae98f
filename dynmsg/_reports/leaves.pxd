from dynmsg._descriptors.model cimport FieldModel

cpdef tuple shown_field(FieldModel field, stored, bint is_whole)
cpdef tuple shown(value, bint is_whole, bint is_quoted)
cdef tuple _short(recorded)
