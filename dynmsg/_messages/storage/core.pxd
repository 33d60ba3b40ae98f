cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._messages.storage.base cimport BaseFacts


@cython.final
cdef class Watch:
    cdef readonly set edited
    cdef public object place
    cdef readonly tuple above

    @cython.locals(watch=Watch)
    cdef report(self)


cdef class State:
    cdef public object _base
    cdef public dict _changes
    cdef public BaseFacts _facts
    cdef public Watch _watch
    cdef public bint _is_builder, _has_lent


cdef class Stored:
    cpdef _frozen(self, int depth)


@cython.locals(message=State)
cpdef State wrapped(cls, base, BaseFacts facts)

@cython.locals(builder=State)
cpdef State builder_over(cls, base, BaseFacts facts, dict changes)

@cython.locals(message_type=MessageType)
cpdef State thawed(State state)

@cython.locals(container=Stored, message_type=MessageType, message=State, changes=dict)
cpdef State frozen(State state, int depth)

cpdef dict changing(State builder)


cdef class Field(FieldModel):
    cdef public Oneof oneof
    cdef public object reach, read
    cdef bint _is_attribute
    cdef object _check

    @cython.locals(value_type=MessageType)
    cpdef check(self, value, int depth=*)
    cpdef stored(self, State owner)
    cpdef bint has(self, State owner) except -1
    cpdef checked(self, value, int depth)
    cpdef set(self, State builder, value)
    cpdef put(self, State builder, stored)
    cpdef clear(self, State builder)
    cpdef exported(self, stored)
    cdef read_from(self, base, BaseFacts facts)
    cdef bint in_base(self, base) except -1


cdef bint is_set(scalar) except -1


@cython.final
cdef class Oneof:
    cdef readonly object descriptor
    cdef readonly str name
    cdef readonly dict members
    cdef object _empty

    cpdef Field which(self, State owner)
    cpdef switch(self, State builder, Field member)


@cython.final
cdef class MessageType(TypeModel):
    cdef readonly dict by_key
    cdef object _message_class, _builder_class

    cdef class_of_messages(self)
    cdef class_of_builders(self)
    cpdef State new_builder(self)
    @cython.locals(attributes=dict, field=Field)
    cpdef State filled(self, values, int depth=*)
    cpdef built(self, State builder)
    cpdef converted(self, value, path, int depth)
