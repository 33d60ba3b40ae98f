cimport cython

from dynmsg._messages.storage.core cimport Field
from dynmsg._paths cimport places
from dynmsg._paths.places cimport Place


@cython.locals(holder=Place)
cdef Place _holder(Place place)


cdef class Term:
    cpdef value(self, Place place)


@cython.final
cdef class ConstantTerm(Term):
    cdef readonly object constant


@cython.final
cdef class OwnScalar(Term):
    cdef object default


@cython.final
cdef class SiblingScalar(Term):
    cdef object slot
    cdef Field field


@cython.final
cdef class FoundTerm(Term):
    cdef object find


@cython.final
cdef class Arithmetic(Term):
    cdef str sign
    cdef Term left, right


@cython.final
cdef class FunctionTerm(Term):
    cdef object function
    cdef Term first, second


@cython.final
cdef class RightSide:
    cdef Term term
    cdef object slot, text, usual
    cdef Field field
    cdef bint takes_floats

    cpdef stored(self, Place place)
