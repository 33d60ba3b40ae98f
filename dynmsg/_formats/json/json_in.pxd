cpdef _object(list pairs)
