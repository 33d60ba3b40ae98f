cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._messages.storage cimport core
from dynmsg._messages.storage.base cimport BaseFacts
from dynmsg._messages.storage.containers cimport Container
from dynmsg._messages.storage.core cimport State, Watch

cdef Py_ssize_t _FAR


@cython.final
cdef class Items(Container):
    cdef readonly object holder, rope
    cdef readonly dict patches
    cdef public list tail
    cdef readonly Py_ssize_t head_size
    cdef public Py_ssize_t first_attached
    cdef readonly bint is_shifted
    cdef Py_ssize_t gap, bias

    cpdef at(self, Py_ssize_t index)
    cdef _in_head(self, Py_ssize_t index)
    cpdef list to_list(self)
    cpdef replace(self, Py_ssize_t index, value)
    cpdef State child(self, Py_ssize_t index, State owner)
    cdef _move(self, State child, place)
    cpdef Py_ssize_t _place(self, Py_ssize_t index) except? -1
