cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._messages.storage.core cimport Field
from dynmsg._paths cimport places
from dynmsg._paths.places cimport Place


cdef class Found:
    cdef public dict keys
    cdef public object drafts
    cdef set seen

    cdef add(self, Place place)
    cdef hold(self, int change)


cdef class Matches(Found):
    cdef readonly list places


cdef class Condition:
    cdef bint holds(self, Place place) except -1


cdef class Walk:
    cdef run(self, Place place, Found found)


@cython.final
cdef class IntoField(Walk):
    cdef readonly Field field
    cdef readonly object slot
    cdef readonly Walk rest
    cdef readonly bint even_unset, may_create


@cython.final
cdef class IntoContent(Walk):
    cdef object slot
    cdef Walk rest
    cdef bint may_create, must_match


@cython.final
cdef class IntoUnknown(Walk):
    cdef object number, slot
    cdef Walk rest
    cdef bint may_create, goes_on


@cython.final
cdef class BelowUnknown(Walk):
    cdef object position
    cdef Walk match
    cdef bint inner_first

    cdef _visit(self, Place place, records, Found found, int depth)


@cython.final
cdef class IntoElements(Walk):
    cdef readonly object element, part
    cdef readonly Walk rest
    cdef bint is_map


@cython.final
cdef class IntoOneElement(Walk):
    cdef readonly object position, element
    cdef readonly Walk rest
    cdef readonly bint may_create
    cdef bint is_map


@cython.final
cdef class Branches(Walk):
    cdef readonly list branches
    cdef readonly Walk if_none


@cython.final
cdef class Onward(Walk):
    cdef object step


@cython.final
cdef class IntoEachUnknown(Walk):
    cdef Walk rest


@cython.final
cdef class OnlyIf(Walk):
    cdef readonly Condition condition
    cdef readonly Walk rest


cpdef start(Walk walk, Place place, Found found)
