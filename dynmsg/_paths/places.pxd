cimport cython

from dynmsg._messages.direct.cursor cimport Cursor
from dynmsg._messages.storage.core cimport Field


cdef class Place(Cursor):
    cdef public object slot, attached

    cpdef exported(self)


cdef class Member(Place):
    pass


cdef class Element(Place):
    pass


@cython.locals(place=Place)
cpdef Place place_of(kind, Place parent, slot, key, stored)

@cython.locals(place=Member)
cdef Member member(Place parent, slot, Field field)

@cython.locals(place=Member)
cpdef Member unset_member(Place parent, slot, Field field)

@cython.locals(place=Place)
cdef Place element(Place parent, slot, key)

@cython.locals(place=Place)
cpdef Place element_to_edit(Place parent, slot, index)
