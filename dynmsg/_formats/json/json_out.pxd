cimport cython

from dynmsg._compiled cimport byte_primitives
from dynmsg._descriptors.model cimport FieldModel
from dynmsg._formats.protojson.mapping_out cimport MappingWalker

cdef bytes _ESCAPES
cdef list _BREAKS, _SEPARATORS
cdef Py_ssize_t _BASE64_BLOCK


@cython.final
cdef class _JsonPrinter(MappingWalker):
    cdef bint _compact, _is_first
    cdef bytes _colon
    cdef Py_ssize_t _level
