cimport cython

from dynmsg._compiled cimport byte_primitives, float_primitives, object_primitives
from dynmsg._compiled cimport text_primitives as text
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats cimport encoding
from dynmsg._formats.protojson.tree_in cimport Reader

cdef Py_ssize_t FIXED64, MAX_DEPTH, VARINT, _LEAST


@cython.final
cdef class JsonScanner(Reader):
    cdef str _source, _key
    cdef object _decode
    cdef list _words

    @cython.locals(source=str, fields=dict, field=FieldModel, low_numbers=cython.uint, others=set, size=Py_ssize_t)
    cdef Py_ssize_t _object(self, TypeModel model, Py_ssize_t position, int depth) except -1
    @cython.locals(source=str, end=Py_ssize_t)
    cdef Py_ssize_t _read_key(self, Py_ssize_t position) except -1
    cdef Py_ssize_t _after_comma(self, Py_ssize_t position) except -1
    @cython.locals(character=Py_UCS4)
    cdef Py_ssize_t _field(self, FieldModel field, Py_ssize_t position, int depth) except -1
    @cython.locals(source=str, size=Py_ssize_t, end=Py_ssize_t)
    cdef Py_ssize_t _elements(self, FieldModel field, Py_ssize_t position, int depth) except -1
    @cython.locals(
        source=str, out=bytearray, key_field=FieldModel, value_field=FieldModel, keys=set, before=Py_ssize_t,
        mark=Py_ssize_t, size=Py_ssize_t,
    )
    cdef Py_ssize_t _entries(self, FieldModel field, Py_ssize_t position, int depth) except -1
    @cython.locals(out=bytearray, before=Py_ssize_t, end=Py_ssize_t, mark=Py_ssize_t)
    cdef Py_ssize_t _value(self, FieldModel field, Py_ssize_t position, int depth) except -1
    cdef Py_ssize_t _by_tree(self, FieldModel field, Py_ssize_t position, int depth) except -1
    @cython.locals(source=str, out=bytearray, end=Py_ssize_t, mark=Py_ssize_t)
    cdef Py_ssize_t _string(self, FieldModel field, Py_ssize_t position) except -1
    @cython.locals(source=str, end=Py_ssize_t)
    cdef Py_ssize_t _name(self, FieldModel field, Py_ssize_t position) except -1
    @cython.locals(source=str, is_quoted=bint, start=Py_ssize_t, end=Py_ssize_t, number=Py_ssize_t)
    cdef Py_ssize_t _integer(self, FieldModel field, Py_ssize_t position) except -1
    @cython.locals(source=str, end=Py_ssize_t, point=Py_ssize_t, letter=Py_ssize_t, is_short=bint, number=cython.double)
    cdef Py_ssize_t _real(self, FieldModel field, Py_ssize_t start) except -1
    @cython.locals(digits=cython.double, power=cython.double, exponent=Py_ssize_t, _=Py_ssize_t)
    cdef double _short_decimal(self, Py_ssize_t start, Py_ssize_t point, Py_ssize_t letter, Py_ssize_t end) except? -1
    @cython.locals(number=cython.longlong, sign=cython.double, index=Py_ssize_t, character=Py_UCS4)
    cdef double _digits_between(self, Py_ssize_t start, Py_ssize_t stop) except? -1
    @cython.locals(end=Py_ssize_t)
    cdef Py_ssize_t _whole_part(self, Py_ssize_t position) except -1
    @cython.locals(end=Py_ssize_t)
    cdef Py_ssize_t _digits(self, Py_ssize_t position) except -1


cdef set _claimed(set claims, claim)
