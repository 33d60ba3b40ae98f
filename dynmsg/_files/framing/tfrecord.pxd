cdef unsigned long long _masked(unsigned long long crc) except? 0
