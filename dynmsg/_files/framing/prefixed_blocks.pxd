cimport cython

from dynmsg._compiled cimport byte_primitives
from dynmsg._wire.blocks cimport Block, BlockBuilder

cdef int _VARINT, _BIG_ENDIAN

@cython.locals(
    data=bytes, begin=Py_ssize_t, position=Py_ssize_t, start=Py_ssize_t, offset=cython.longlong, length=cython.longlong
)
cpdef fill(int form, source, BlockBuilder block, long long first_number)

@cython.locals(out=bytearray, at=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t)
cpdef bytes join_block(int form, Block block)

cdef unsigned long long _swapped(unsigned long long number) except? 1
