cimport cython

from dynmsg._compiled cimport byte_primitives, object_primitives
from dynmsg._descriptors.model cimport FieldModel
from dynmsg._formats.walking cimport Walker
from dynmsg._wire.blocks cimport Block, BlockBuilder

cdef unsigned char VARINT, FIXED64, LENGTH, _ONE, _KEY, _RANGE, _WHOLE


@cython.final
cdef class Hop:
    cdef public FieldModel field, value_field, key_field
    cdef public unsigned char mode
    cdef public long long low, high
    cdef public set rivals
    cdef public bint is_first, even_unset, may_create, minds_zero, must_match
    cdef public WireTest test
    cdef public list inner
    cdef public object slot, key, default, parse, action


@cython.final
cdef class WireTest:
    cdef public Hop path
    cdef public object of_key
    cdef public list parts
    cdef public bint decisive, is_negated


cdef class Finder(Walker):
    cdef bytes data
    cdef Py_ssize_t gap
    cdef Tester _tester

    cdef Py_ssize_t take(self, Hop hop, Py_ssize_t offset, Py_ssize_t start, Py_ssize_t stop, key) except -1
    cdef Py_ssize_t at_value(self, Hop hop, Py_ssize_t offset, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef Py_ssize_t at_whole(self, Hop hop, Py_ssize_t first, Py_ssize_t last) except -1
    cdef Py_ssize_t at_missing(self, Hop hop) except -1
    cdef Py_ssize_t found(self, Hop hop, stored) except -1
    @cython.locals(count=Py_ssize_t, only=Py_ssize_t, inner=Hop)
    cdef Py_ssize_t inside(self, Hop hop, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(
        data=bytes, field=FieldModel, count=Py_ssize_t, first=Py_ssize_t, last=Py_ssize_t, found_start=Py_ssize_t,
        found_stop=Py_ssize_t, gap=Py_ssize_t, has_rival=bint, is_scattered=bint, tag=Py_ssize_t, end=Py_ssize_t,
    )
    cdef Py_ssize_t field(self, Hop hop, Py_ssize_t position, Py_ssize_t stop) except -1
    @cython.locals(stop=Py_ssize_t, key_start=Py_ssize_t, key_stop=Py_ssize_t, wanted=bytes)
    cdef bint _is_wanted_entry(self, Hop hop) except -1
    @cython.locals(offsets=dict, offset=Py_ssize_t, tag=Py_ssize_t, count=Py_ssize_t)
    cdef Py_ssize_t _entries(self, Hop hop, Py_ssize_t position, Py_ssize_t stop) except -1
    cdef list in_turn(self, dict keys)
    cdef Py_ssize_t value_offset(self, Py_ssize_t offset) except -1
    @cython.locals(
        field=FieldModel, low=cython.longlong, high=cython.longlong, size=Py_ssize_t, count=Py_ssize_t,
        index=Py_ssize_t, offset=Py_ssize_t, tag=Py_ssize_t, start=Py_ssize_t, end=Py_ssize_t,
    )
    cdef Py_ssize_t _elements(self, Hop hop, Py_ssize_t position, Py_ssize_t stop) except -1
    @cython.locals(count=Py_ssize_t, index=Py_ssize_t, start=Py_ssize_t)
    cdef Py_ssize_t in_packed(
        self, Hop hop, Py_ssize_t offset, Py_ssize_t position, Py_ssize_t stop, long long low, long long high
    ) except -1
    @cython.locals(size=Py_ssize_t, tag=Py_ssize_t, start=Py_ssize_t)
    cdef Py_ssize_t _size(self, FieldModel field, Py_ssize_t position, Py_ssize_t stop) except -1
    cdef stored(self, Hop hop, Py_ssize_t start, Py_ssize_t stop)
    @cython.locals(field=FieldModel, values=list, tag=Py_ssize_t, start=Py_ssize_t)
    cdef list stored_list(self, Hop hop, Py_ssize_t position, Py_ssize_t stop)
    @cython.locals(content=bytes)
    cdef _scalar(self, FieldModel field, Py_ssize_t start, Py_ssize_t stop)
    @cython.locals(bits=cython.ulonglong)
    cdef _number(self, FieldModel field, Py_ssize_t start)
    cdef bint _is_zero(self, FieldModel field, Py_ssize_t start, Py_ssize_t stop) except -1


@cython.final
cdef class Tester(Finder):
    cdef bint holds(self, WireTest test, Py_ssize_t start, Py_ssize_t stop, key) except -1
    @cython.locals(kept=BlockBuilder, at=Py_ssize_t)
    cpdef tuple sift(self, Hop where, Block block, Py_ssize_t first)
