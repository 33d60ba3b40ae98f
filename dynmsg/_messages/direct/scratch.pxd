cimport cython

from dynmsg._messages.content.fold cimport Fold
from dynmsg._messages.direct.cursor cimport Cursor
from dynmsg._messages.storage cimport base, core
from dynmsg._messages.storage.containers cimport Container
from dynmsg._messages.storage.core cimport Field, State

cdef int MAX_DEPTH


@cython.final
cdef class Scratch:
    cdef State _message
    cdef Fold _fold
    cdef object _raw
    cdef dict _removals
    cdef bint is_changed
    cdef long long added

    cdef _check_fold(self)
    cdef point(self, Cursor root)
    @cython.locals(old=State)
    cdef result(self)
    cdef _target(self, Cursor cursor)
    @cython.locals(field=Field)
    cdef _owner_to_set(self, Cursor cursor)
    @cython.locals(field=Field)
    cdef put(self, Cursor cursor, stored)
    @cython.locals(field=Field)
    cdef _put_by_fold(self, Cursor cursor, stored)
    @cython.locals(field=Field)
    cdef extend(self, Cursor cursor, list values)
    @cython.locals(field=Field, parent=Cursor)
    cdef remove(self, Cursor cursor)
    cdef _remove_indexes(self, Cursor cursor, list indexes)


@cython.locals(depth=cython.int, field=Field)
cpdef int _depth_of(Cursor cursor) except -1

cpdef bint is_small(State message) except -1
cpdef weight(stored, most, held=*, int depth=*)
