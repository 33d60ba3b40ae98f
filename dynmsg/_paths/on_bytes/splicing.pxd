cimport cython

from dynmsg._compiled cimport byte_primitives, object_primitives
from dynmsg._paths.on_bytes.finding cimport Finder, Hop, Tester
from dynmsg._wire cimport wire
from dynmsg._wire.blocks cimport Block, BlockBuilder

cdef unsigned char LENGTH
cdef Py_ssize_t _LARGEST


@cython.final
cdef class Writing:
    cdef public bint deletes, appends, is_irregular
    cdef public bytes fresh, tagged, payload
    cdef public Py_ssize_t fresh_matches
    cdef public object stored, parse


@cython.final
cdef class WireStatement:
    cdef Hop hop
    cdef Py_ssize_t latest
    cdef readonly Py_ssize_t matches


cdef class RecordSplicer(Finder):
    cdef readonly list statements
    cdef readonly Py_ssize_t chosen
    cdef Hop _where
    cdef object _parse
    cdef Tester _chooser
    cdef Py_ssize_t copied
    cdef bint _has_spliced

    @cython.locals(
        edited=BlockBuilder, statement=WireStatement, at=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t, is_changed=bint
    )
    cpdef tuple edit(self, Block block, Py_ssize_t first, Py_ssize_t most)
    @cython.locals(statement=WireStatement, begin=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t, changes=Py_ssize_t)
    cdef bint _record(self, bytes old, Py_ssize_t old_start, Py_ssize_t old_stop) except -1
    cpdef tuple content_for(self, Hop hop)
    @cython.locals(writing=Writing, shift=Py_ssize_t, count=Py_ssize_t)
    cdef Py_ssize_t at_value(self, Hop hop, Py_ssize_t offset, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(shift=Py_ssize_t, count=Py_ssize_t, new=bytes)
    cdef Py_ssize_t _in_field(
        self, Hop hop, Writing writing, Py_ssize_t offset, Py_ssize_t start, Py_ssize_t stop
    ) except -1
    cdef _old_value(self, Hop hop, Writing writing, Py_ssize_t start, Py_ssize_t stop)
    @cython.locals(writing=Writing)
    cdef Py_ssize_t at_whole(self, Hop hop, Py_ssize_t first, Py_ssize_t last) except -1
    @cython.locals(shift=Py_ssize_t, is_one_run=bint)
    cdef int _extend(self, Hop hop, Writing writing, Py_ssize_t first, Py_ssize_t last) except -1
    @cython.locals(writing=Writing)
    cdef Py_ssize_t at_missing(self, Hop hop) except -1
    @cython.locals(shift=Py_ssize_t, count=Py_ssize_t)
    cdef Py_ssize_t in_packed(
        self, Hop hop, Py_ssize_t offset, Py_ssize_t position, Py_ssize_t stop, long long low, long long high
    ) except -1
    cdef _splice(self, Py_ssize_t start, Py_ssize_t stop, bytes new)
    cdef Py_ssize_t _shift(self) except? -1
    @cython.locals(growth=Py_ssize_t, length_start=Py_ssize_t, size=Py_ssize_t)
    cdef _mend_length(self, Py_ssize_t offset, Py_ssize_t shift, bint goes_if_empty)
