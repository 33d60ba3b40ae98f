cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._messages.storage cimport core
from dynmsg._messages.storage.base cimport BaseFacts
from dynmsg._messages.storage.core cimport State, Stored, Watch

cdef dict _NONE_ATTACHED


cdef class Container(Stored):
    cdef public object source, borrower
    cdef readonly object cls
    cdef readonly BaseFacts facts
    cdef readonly bint shared
    cdef readonly dict attached
    cdef set edited
    cdef Container _settled
    cdef bint _has_passed

    cdef _start(self, source, cls, BaseFacts facts)
    cdef Py_ssize_t _latest_count(self) except -1
    cdef Container _copy(self)
    cdef _store_built(self, place, State message)
    cdef _settle(self)
    cpdef Container writable(self)
    cdef Container _with_few_changes(self)
    cdef State _attach(self, place, State value, State owner)
    cpdef _frozen(self, int depth)
