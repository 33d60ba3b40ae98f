cdef class FieldModel:
    cdef dict __dict__
    cdef readonly object descriptor
    cdef readonly TypeModel owner
    cdef readonly int number
    cdef readonly str full_name, key, kind
    cdef readonly bint is_extension, has_presence, repeated, is_map, holds_messages


cdef class TypeModel:
    cdef dict __dict__
    cdef readonly object descriptor, raw_class, empty
