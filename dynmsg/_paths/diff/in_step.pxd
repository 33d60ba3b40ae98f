cimport cython

from dynmsg._compiled cimport byte_primitives, object_primitives
from dynmsg._descriptors.model cimport TypeModel
from dynmsg._formats.pairs cimport PairWalker
from dynmsg._formats.walking cimport Walker
from dynmsg._messages.storage.core cimport Field

cdef Py_ssize_t _DEEPEST, _LONGEST_LIST


@cython.final
cdef class InStep(PairWalker):
    cdef object _key_of, _new_list
    cdef dict _slots, _is_plain, _label_fields
    cdef list _changes
    cdef str _label
    cdef tuple _identities
    cdef bint _has_files

    cpdef list changes(self, model, bytes old, bytes new)
    cpdef bint element(self, compared, i, j, length, bytes old, bytes new) except -1
    @cython.locals(field=Field)
    cdef _element(self, compared, i, j, length, bytes old, bytes new, int depth)
    @cython.locals(differing=list)
    cdef _message(self, TypeModel model, bytes old, bytes new, str path, int depth)
    cdef _field(self, Field field, bytes old, bytes new, str path, int depth)
    cdef _or_default(self, field, bytes run)
    cdef _stored(self, Field field, bytes value)
    cdef _value(self, Field field, slot, bytes old, bytes new, str path, int depth)
    @cython.locals(olds=dict, news=dict, keys=list)
    cdef _map(self, Field field, element, bytes old, bytes new, str path, int depth)
    @cython.locals(
        olds=list, news=list, head=Py_ssize_t, old_end=Py_ssize_t, new_end=Py_ssize_t, paired=Py_ssize_t,
        index=Py_ssize_t,
    )
    cdef _list(self, Field field, slot, bytes old, bytes new, str path, int depth)
    cdef bint _stay_in_place(self, Field field, slot, list olds, list news) except -1
    cdef list _keys(self, Field key, list elements)
    @cython.locals(key=Field)
    cdef str _label_of(self, Field field, slot, bytes element)
    cdef _record(self, str operation, str path, slot, old, new)


@cython.locals(walker=Walker, position=Py_ssize_t)
cpdef list features_in(bytes message)

@cython.locals(gone=dict, come=dict, walker=Walker)
cpdef bint have_stayed(list olds, list news) except -1

@cython.locals(position=Py_ssize_t, size=Py_ssize_t, growth=Py_ssize_t, start=Py_ssize_t)
cdef _note_missing(Walker walker, dict owners, bytes message, bytes other, index)
