cimport cython

from dynmsg._compiled cimport byte_primitives, float_primitives, object_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel

cdef unsigned char VARINT, FIXED64, LENGTH, START_GROUP, FIXED32
cdef Py_ssize_t _BLOCK, _SHORT_MAP
cdef object _KEY


@cython.final
cdef class WireEntry:
    cdef readonly object key
    cdef Py_ssize_t key_start, key_stop, start, stop


cdef class Walker:
    cdef Py_ssize_t start, stop, end
    cdef bint is_packed
    cdef public bint sorts, has_unknown
    cdef public bytearray out
    cdef object _written

    cdef int pause(self) except -1
    @cython.locals(tag=Py_ssize_t, size=Py_ssize_t, start=Py_ssize_t, field=FieldModel)
    cdef FieldModel read(self, TypeModel model, bytes data, Py_ssize_t position)
    @cython.locals(tag=cython.ulonglong, size=cython.ulonglong)
    cdef Py_ssize_t next_field(self, bytes data, Py_ssize_t position) except -1
    @cython.locals(field=FieldModel)
    cdef FieldModel _rare_field(self, TypeModel model, tag, bytes data)
    @cython.locals(byte=cython.ulonglong, number=cython.ulonglong, shift=cython.int)
    cdef unsigned long long varint(self, bytes data, Py_ssize_t position) except? 1
    cdef Py_ssize_t value_end(self, int wire_type, bytes data, Py_ssize_t position) except -1
    @cython.locals(bits=cython.ulonglong)
    cdef number(self, FieldModel field, bytes data, Py_ssize_t start)
    @cython.locals(entry=WireEntry, key_field=FieldModel, part=FieldModel, inner=Py_ssize_t, index=Py_ssize_t, end=Py_ssize_t)
    cdef list entries(self, FieldModel field, bytes data, Py_ssize_t position, Py_ssize_t stop)
    @cython.locals(field=FieldModel)
    cdef bytes in_order(self, TypeModel model, bytes data, Py_ssize_t position, Py_ssize_t stop)


@cython.locals(entry=WireEntry)
cdef _key_at(list entries, Py_ssize_t index)
