cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats cimport encoding
from dynmsg._messages.storage cimport core
from dynmsg._messages.storage.core cimport Field, MessageType, State
from dynmsg._messages.storage.entries cimport Entries
from dynmsg._messages.storage.items cimport Items

cdef Py_ssize_t MAX_DEPTH, _MOST, _FEW_UNSET
cdef object _ABSENT

cdef bytes fresh_bytes(State message)

@cython.locals(message_type=MessageType, fields=list, field=Field, left=Py_ssize_t, changes=dict)
cdef bint _message(bytearray out, State message, int depth) except -1

cdef bint _field(bytearray out, Field field, stored, int depth) except -1
@cython.locals(values=list, start=Py_ssize_t)
cdef bint _list(bytearray out, Field field, Items items, int depth) except -1
@cython.locals(entry_type=TypeModel, start=Py_ssize_t)
cdef bint _map(bytearray out, Field field, Entries entries, int depth) except -1
@cython.locals(start=Py_ssize_t)
cdef bint _value(bytearray out, FieldModel field, value, int depth) except -1
