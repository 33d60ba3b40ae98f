cdef long long MAX_SIZE
