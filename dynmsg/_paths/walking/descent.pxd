cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._messages.storage.core cimport Field
from dynmsg._paths cimport places
from dynmsg._paths.places cimport Place
from dynmsg._paths.walking.walks cimport Found, Walk

cdef int MAX_DEPTH


@cython.final
cdef class _Plan:
    cdef Walk match
    cdef list fields
    cdef bint is_any


@cython.final
cdef class Descent(Walk):
    cdef dict __dict__
    cdef dict plans
    cdef bint inner_first, follows_another

    @cython.locals(plan=_Plan, is_collection=bint)
    cdef _walk(self, Place place, Found found, int depth)
    @cython.locals(field=Field, may_nest=bint)
    cdef _visit(self, Place place, _Plan plan, Found found, int depth)
    cdef _enter_any(self, Place place, Found found, int depth)
