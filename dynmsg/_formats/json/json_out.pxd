cimport cython

from dynmsg._compiled cimport byte_primitives, float_primitives
from dynmsg._descriptors.model cimport FieldModel
from dynmsg._formats.protojson.mapping_out cimport MappingWalker
from dynmsg._wire cimport scalar_types

cdef bytes _ESCAPES
cdef list _BREAKS, _SEPARATORS
cdef Py_ssize_t _BASE64_BLOCK, FIXED32, VARINT


cdef class _JsonPrinter(MappingWalker):
    cdef bint _compact, _is_first
    cdef bytes _colon
    cdef Py_ssize_t _level

    @cython.locals(is_integer=bint, real=cython.double, bits=cython.ulonglong)
    cdef numeric(self, FieldModel field, bytes data, Py_ssize_t start)
    @cython.locals(text=bytes)
    cdef key(self, key)
    @cython.locals(end=Py_ssize_t)
    cdef binary(self, bytes data, Py_ssize_t start, Py_ssize_t stop)
    @cython.locals(mark=Py_ssize_t)
    cdef string(self, bytes data, Py_ssize_t start, Py_ssize_t stop)
