cimport cython

from dynmsg._messages.storage cimport core
from dynmsg._messages.storage.base cimport BaseFacts
from dynmsg._messages.storage.containers cimport Container
from dynmsg._messages.storage.core cimport Field, State
from dynmsg._messages.storage.entries cimport Entries
from dynmsg._messages.storage.items cimport Items


@cython.final
cdef class ScalarField(Field):
    cdef readonly object default
    cdef readonly bint is_plain


@cython.final
cdef class MessageField(Field):
    cpdef State or_builder(self, State owner)
    cpdef State child(self, State builder)


cdef class Collection(Field):
    cpdef Py_ssize_t count(self, State owner) except -1
    @cython.locals(stored=Container)
    cdef Container _writable(self, State builder)
    cpdef Py_ssize_t index(self, index, Py_ssize_t size, bint inserting=*) except -1


@cython.final
cdef class ListField(Collection):
    cpdef Items over(self, base, BaseFacts facts)
    cpdef Items writable(self, State builder)
    @cython.locals(items=Items)
    cpdef element(self, State owner, index)
    cpdef java_at(self, State owner, index)
    cdef list _listed(self, values)
    cpdef set_at(self, State builder, index, value)
    cpdef add(self, State builder, value)
    cpdef append(self, State builder, stored)
    cpdef State child(self, State builder, index)


@cython.final
cdef class MapField(Collection):
    cpdef Entries over(self, base, BaseFacts facts)
    cpdef Entries writable(self, State builder)
    cpdef check_key(self, key)
    @cython.locals(entries=Entries)
    cpdef lookup(self, State owner, key)
    cpdef put_value(self, State builder, key, value)
    cpdef State child(self, State builder, key)
