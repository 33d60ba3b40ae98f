cimport cython

from dynmsg._compiled cimport text_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats.pairs cimport PairWalker
from dynmsg._formats.text.text_in cimport TextParser, TextStatement
from dynmsg._formats.text.text_out cimport TextPrinter

cdef object _NO_TRAIL
cdef Py_ssize_t _DEEPEST, _MOST_PACKED, _AT_START


@cython.final
cdef class _Level:
    cdef list statements
    cdef Py_ssize_t opening
    cdef int depth
    cdef bint has_deleted, has_added


@cython.final
cdef class TextInStep(PairWalker):
    cdef TextParser _parser
    cdef TextPrinter _printer
    cdef object _splicer
    cdef bint _keep_zeros
    cdef str _source
    cdef list _changes

    @cython.locals(level=_Level, field=FieldModel)
    cdef _message(self, TypeModel model, Py_ssize_t opening, int depth, bytes old, bytes new, trail)
    @cython.locals(index=Py_ssize_t, statement=TextStatement)
    cdef list _indexes_of(self, _Level level, FieldModel field)
    cdef _single(self, _Level level, FieldModel field, list indexes, bytes old, bytes new, trail)
    @cython.locals(olds=list, news=list, origins=list, done=Py_ssize_t, position=Py_ssize_t, gone=Py_ssize_t)
    cdef _list(self, _Level level, FieldModel field, list indexes, bytes old, bytes new, trail)
    @cython.locals(olds=dict, news=dict, entry_type=TypeModel, statement=TextStatement, parts=list)
    cdef _map(self, _Level level, FieldModel field, list indexes, bytes old, bytes new, trail)
    @cython.locals(start=Py_ssize_t, end=Py_ssize_t)
    cdef _key_in(self, FieldModel field, TextStatement entry, TextStatement first, int depth)
    @cython.locals(entry_type=TypeModel, key_field=FieldModel, value_field=FieldModel)
    cdef _add_entries(self, _Level level, FieldModel field, list indexes, list keys, dict olds, dict news)
    @cython.locals(start=Py_ssize_t, end=Py_ssize_t)
    cdef _change(self, FieldModel field, TextStatement statement, int depth, bytes old, bytes new, trail)
    cdef str _spelled(self, FieldModel field, bytes value)
    @cython.locals(statement=TextStatement, start=Py_ssize_t, above=Py_ssize_t, newline=str)
    cdef _delete(self, _Level level, Py_ssize_t index)
    @cython.locals(index=Py_ssize_t, statement=TextStatement, other=FieldModel)
    cdef Py_ssize_t _after_lower(self, _Level level, FieldModel field) except -2
    @cython.locals(source=str, neighbour=TextStatement, example=TextStatement, end=Py_ssize_t, following=Py_ssize_t)
    cdef _add(self, _Level level, Py_ssize_t index, TextStatement sibling, FieldModel field, bytes value)
    cdef str _block(self, FieldModel field, bytes value, str line_break)
    @cython.locals(near=Py_ssize_t, statement=TextStatement, following=TextStatement)
    cdef bint _is_spaced(self, _Level level, Py_ssize_t index) except -1
    cdef Py_UCS4 _at(self, Py_ssize_t position) noexcept
    cdef Py_ssize_t _line_start(self, Py_ssize_t position) except -1
    cdef str _newline(self, Py_ssize_t position)


cdef _below(trail, step)
