cimport cython

from dynmsg._compiled cimport object_primitives, text_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats cimport encoding
from dynmsg._formats.text cimport text_literals

cdef int MAX_DEPTH


@cython.final
cdef class Item:
    cdef readonly Py_ssize_t start, end
    cdef public object comma


@cython.final
cdef class TextStatement:
    cdef readonly object field, items
    cdef readonly Py_ssize_t start, value_start, value_end, end


@cython.final
cdef class TextParser:
    cdef readonly str source
    cdef bint ignore_unknown
    cdef bytearray _out
    cdef readonly object reserved_name
    cdef object _unknown_name

    @cython.locals(
        source=str, out=bytearray, fields=dict, seen=dict, field=FieldModel, closer=Py_UCS4, character=Py_UCS4,
        size=Py_ssize_t, first=Py_ssize_t, done=Py_ssize_t, position=Py_ssize_t, end=Py_ssize_t, after=Py_ssize_t,
    )
    cdef Py_ssize_t _message(self, TypeModel model, Py_ssize_t start, int depth, list statements) except -1
    @cython.locals(
        source=str, out=bytearray, before=Py_ssize_t, mark=Py_ssize_t, character=Py_UCS4, end=Py_ssize_t, has_colon=bint
    )
    cdef Py_ssize_t _usual_value(self, FieldModel field, Py_ssize_t position, int depth) except -1
    @cython.locals(source=str, position=Py_ssize_t, end=Py_ssize_t, colon=bint, listed=bint, more=bint, items=list)
    cdef Py_ssize_t _statement(self, FieldModel field, Py_ssize_t start, Py_ssize_t after, int depth, list found) except -1
    @cython.locals(source=str, end=Py_ssize_t, position=Py_ssize_t, mark=Py_ssize_t)
    cdef Py_ssize_t _scalar(self, FieldModel field, Py_ssize_t start) except -1
    @cython.locals(out=bytearray, before=Py_ssize_t, mark=Py_ssize_t, end=Py_ssize_t, is_sized=bint, is_message=bint)
    cdef Py_ssize_t _value(self, FieldModel field, Py_ssize_t start, bint colon, int depth, list items) except -1
    @cython.locals(source=str, level=Py_ssize_t, character=Py_UCS4)
    cdef Py_ssize_t _after_brackets(self, Py_ssize_t position) except -1
    @cython.locals(end=Py_ssize_t)
    cdef Py_ssize_t _after_string(self, Py_ssize_t start) except -1
    cpdef list statements_at(self, TypeModel model, Py_ssize_t start, int depth)
    @cython.locals(source=str, fields=dict, statements=list, start=Py_ssize_t, value_start=Py_ssize_t)
    cdef list _usual_statements(self, TypeModel model, Py_ssize_t position)
    cdef Py_ssize_t _next_statement(self, Py_ssize_t position) except -1
    @cython.locals(token=Py_ssize_t)
    cdef Py_ssize_t _separator(self, Py_ssize_t position) except -1
    cdef Py_UCS4 _at(self, Py_ssize_t position) noexcept


cdef _claim(FieldModel field, dict seen)
