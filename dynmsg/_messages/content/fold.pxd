cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._messages.content cimport fresh
from dynmsg._messages.storage.base cimport BaseFacts
from dynmsg._messages.storage.core cimport Field, MessageType, State
from dynmsg._messages.storage.entries cimport Entries
from dynmsg._messages.storage.fields cimport ListField, MapField, MessageField, ScalarField
from dynmsg._messages.storage.items cimport Items

cdef long long _PIECE, _UNMEASURED, _MESSAGE_COST, MAX_DEPTH


@cython.final
cdef class Fold:
    cdef State root
    cdef object unmerged, measurer
    cdef bint may_be_too_deep
    cdef long long allowance, copied_bytes
    cdef dict copied
    cdef set files

    cdef count(self, long long size)
    cdef count_scalar(self, value)
    cdef note_file(self, BaseFacts facts)
    cdef count_base(self, State state, int depth)
    @cython.locals(message_type=MessageType)
    cdef folded(self, State state, int depth)
    @cython.locals(message_type=MessageType)
    cdef message(self, target, State state, held, int depth)
    cdef field(self, target, Field field, value, base, int depth)
    @cython.locals(parsed=Py_ssize_t, size=Py_ssize_t, index=Py_ssize_t)
    cdef messages(self, target, Field field, Items items, base, int depth)
    @cython.locals(start=Py_ssize_t, replaced=Py_ssize_t, index=Py_ssize_t, in_place=bint)
    cdef scalars(self, target, Field field, Items items, base)
    @cython.locals(found=bint, size=cython.longlong)
    cdef bint _has_bytes(self, values) except -1
    cdef entries(self, target, Field field, Entries entries, base, int depth)
    @cython.locals(share=cython.longlong)
    cdef list pieces(self, State state, int depth, long long size, bint deterministic)
    cdef whole(self, State state, int depth, bint deterministic)
    cdef serialized(self, raw, bint deterministic)


cdef bint _keep_or_erase(target, Field field, base, source) except -1
cdef _erase(target, Field field, base)

@cython.locals(fold=Fold)
cpdef to_raw(State message, unmerged=*)

@cython.locals(fold=Fold)
cpdef list to_ranges(State message, bint deterministic=*)

@cython.locals(size=cython.longlong)
cdef list _checked(State message, Fold fold, list pieces)

cpdef list to_pieces(State message, bint deterministic=*)
cpdef bytes to_bytes(State message, bint deterministic=*)

@cython.locals(fold=Fold)
cpdef with_placeholders(State message)
