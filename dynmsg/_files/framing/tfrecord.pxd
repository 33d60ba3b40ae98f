cimport cython

from dynmsg._compiled cimport byte_primitives, checksum_primitives
from dynmsg._wire.blocks cimport Block, BlockBuilder

cdef Py_ssize_t _LONG
cdef unsigned long long _MASK_OFFSET, _32_BITS

cdef unsigned long long _masked(unsigned long long crc) except? 0
cdef unsigned long long _checksum(bytes data, Py_ssize_t start, Py_ssize_t stop) except? 0

@cython.locals(
    data=bytes, begin=Py_ssize_t, position=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t, offset=cython.longlong,
    length=cython.ulonglong,
)
cpdef _fill(source, BlockBuilder block, long long first_number)

@cython.locals(out=bytearray, at=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t)
cpdef bytes _join_block(Block block)
