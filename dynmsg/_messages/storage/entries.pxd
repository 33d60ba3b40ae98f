cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._messages.storage cimport core
from dynmsg._messages.storage.base cimport BaseFacts
from dynmsg._messages.storage.containers cimport Container
from dynmsg._messages.storage.core cimport State


@cython.final
cdef class Entries(Container):
    cdef readonly object trie
    cdef readonly dict patches
    cdef readonly Py_ssize_t size
    cdef object read_all, _keys, _copy_of_source

    cpdef get(self, key)
    cpdef put(self, key, value)
    cpdef State child(self, key, State owner)
    cpdef dict changes(self)
