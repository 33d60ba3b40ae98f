cpdef text_of(stored)
cpdef utf8_of(value)
