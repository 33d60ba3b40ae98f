cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._descriptors.model cimport FieldModel
from dynmsg._formats.protojson.mapping_out cimport MappingWalker


@cython.final
cdef class Writer(MappingWalker):
    cdef bint tag_binary
    cdef public bint tag_text
    cdef list _open
    cdef object _key

    cdef _text(self, bytes data)
