cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._descriptors.model cimport FieldModel
from dynmsg._formats.walking cimport Walker

cdef unsigned char VARINT, LENGTH, ONE, KEY, INDEX, EACH, WHOLE


@cython.final
cdef class _Node:
    cdef FieldModel field, value_field
    cdef Py_ssize_t number, index
    cdef unsigned char mode
    cdef set rivals
    cdef list inner, columns
    cdef bytes text_key
    cdef object default, key, parse, kind, convert


@cython.final
cdef class Scanner(Walker):
    cdef list nodes, columns, kinds, values
    cdef bytes data
    cdef Py_ssize_t column

    @cython.locals(index=Py_ssize_t, rows=Py_ssize_t)
    cpdef Py_ssize_t scan(self, list records, Py_ssize_t first, list kinds, list values) except -1
    @cython.locals(index=Py_ssize_t)
    cdef bint _message(self, list nodes, list columns, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(kinds=list, values=list)
    cdef int _append(self, kind, value) except -1
    @cython.locals(
        field=FieldModel, count=Py_ssize_t, has_rival=bint, is_there=bint, found_start=Py_ssize_t,
        found_stop=Py_ssize_t, scalars=list, tag=Py_ssize_t,
    )
    cdef bint _field(self, _Node node, Py_ssize_t position, Py_ssize_t stop) except -1
    @cython.locals(key_field=FieldModel, stop=Py_ssize_t, key_start=Py_ssize_t, key_stop=Py_ssize_t)
    cdef bint _is_wanted_entry(self, _Node node) except -1
    @cython.locals(field=FieldModel, position=Py_ssize_t, stop=Py_ssize_t)
    cdef int _unpack(self, _Node node, list scalars) except -1
    @cython.locals(field=FieldModel)
    cdef _scalar(self, _Node node, Py_ssize_t start, Py_ssize_t stop)
    @cython.locals(bits=cython.ulonglong)
    cdef _number(self, FieldModel field, Py_ssize_t start)
    cdef bint _value(self, _Node node, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef bint _cell(self, _Node node, stored) except -1
