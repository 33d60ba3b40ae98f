cimport cython

from dynmsg._compiled cimport byte_primitives, object_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats.walking cimport Walker
from dynmsg._wire.blocks cimport Block

cdef int LENGTH, MAX_DEPTH, VARINT, _KEY_TAG, _SMALL
cdef unsigned long long _ALL_32_BITS, _HIGHEST_INT32, _LOWEST_INT32, _SHORT_NEGATIVE


@cython.final
cdef class AlterationSearch(Walker):
    cdef TypeModel _model
    cdef object _serialize, _file, _output, _output_bytes
    cdef bint _is_certain, _may_merge, _can_only_drop
    cdef readonly bint has_spared_an_any
    cdef bytearray _rounds
    cdef int _round

    cpdef bint is_plainly_intact(self, bytes data, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(at=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t)
    cpdef Py_ssize_t first_altered(self, Block block, Py_ssize_t first, Py_ssize_t last) except -1
    @cython.locals(is_text=bint, position=Py_ssize_t, tag=Py_ssize_t, digest=Py_ssize_t)
    cdef bint _has_key_twice(self, FieldModel field, bytes data, Py_ssize_t first, Py_ssize_t stop) except -1
    @cython.locals(keys=set, count=Py_ssize_t, is_entry=bint)
    cdef bint _has_equal_keys(self, FieldModel field, bytes data, Py_ssize_t position, Py_ssize_t stop) except -1
    cpdef first(self, bytes data, file, output)
    @cython.locals(
        field=FieldModel, inner=TypeModel, begin=Py_ssize_t, start=Py_ssize_t, end=Py_ssize_t, highest=cython.int,
        has_member=cython.bint, is_member=cython.bint, may_collide=cython.bint, offset=Py_ssize_t
    )
    cdef _in_message(self, TypeModel model, bytes data, Py_ssize_t position, Py_ssize_t stop, int depth)
    @cython.locals(field=FieldModel, seen=dict, lacking=list, offset=Py_ssize_t, start=Py_ssize_t, end=Py_ssize_t)
    cdef _collision(self, TypeModel model, bytes data, Py_ssize_t position, Py_ssize_t stop, int depth)
    @cython.locals(entry=TypeModel, key_field=FieldModel)
    cdef _key_of(self, FieldModel field, bytes data, Py_ssize_t position, Py_ssize_t stop)
    @cython.locals(bits=cython.ulonglong, is_bool=cython.bint)
    cdef bint _numbers_fit(self, FieldModel field, bytes data, Py_ssize_t position, Py_ssize_t stop) except -1
    cdef bint _is_reordered(
        self, FieldModel field, bytes data, Py_ssize_t position, Py_ssize_t stop, bint has_lacked
    ) except -1
    @cython.locals(packed=TypeModel, content=bytes)
    cdef _in_any(self, TypeModel model, bytes data, int depth)
    cdef bint _is_copied(self, bytes content) except -1
