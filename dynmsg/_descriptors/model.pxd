cdef class FieldModel:
    cdef dict __dict__
    cdef readonly object descriptor, exclusion, decode
    cdef readonly TypeModel owner
    cdef readonly int number, wire_type, hex_size
    cdef readonly str full_name, key
    cdef readonly bint is_extension, has_presence, repeated, is_map, is_closed_enum, is_zigzag, is_64_bits
    cdef public bint holds_messages, has_length, is_string, is_message, is_bool, is_enum, is_real, is_packed
    cdef public str kind
    cdef public bytes head, text_label, json_label
    cdef public object encode
    cdef TypeModel _inner

    cdef TypeModel inner(self)


cdef class TypeModel:
    cdef dict __dict__
    cdef readonly object descriptor, raw_class, empty, has_field
    cdef readonly str well_known
    cdef readonly bint is_extendable, is_message_set, is_any, keeps_all_values
    cdef readonly list fields, by_tag
    cdef readonly FieldModel entry_key, entry_value
    cdef dict _json_fields

    cdef dict json_fields(self)
