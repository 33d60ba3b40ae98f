cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._messages.storage cimport core
from dynmsg._messages.storage.base cimport BaseFacts
from dynmsg._messages.storage.core cimport Field, State


cdef class Cursor:
    cdef readonly Cursor parent
    cdef readonly Field field
    cdef readonly object key
    cdef bint is_element, is_released, is_writable
    cdef object raw, holder, stored
    cdef BaseFacts facts

    cdef point_at(self, Cursor parent, Field field, key, stored)
    @cython.locals(owner=State, facts=BaseFacts)
    cdef point_at_field(self, Cursor parent, Field field)
    @cython.locals(field=Field)
    cdef point_at_element(self, Cursor parent, key)
    cdef release(self)
    cpdef bint is_there(self) except -1
    cdef bint has(self, Field field) except -1
    cdef Py_ssize_t size(self) except -1
    @cython.locals(keys=list)
    cdef list keys(self)
