cimport cython

from dynmsg._paths.places cimport Place
from dynmsg._paths.walking.walks cimport Condition, Found, Walk


@cython.final
cdef class LogicCondition(Condition):
    cdef readonly list parts
    cdef readonly bint decisive, is_negated


@cython.final
cdef class _AnyTest(Condition):
    cdef object check


@cython.final
cdef class KeyCondition(Condition):
    cdef readonly object compare


@cython.final
cdef class PathCondition(Condition):
    cdef object path, test, usual_slot, usual
    cdef readonly Walk walk
    cdef readonly dict keys
    cdef dict comparisons
    cdef bint misfit_holds

    @cython.locals(probe=_Probe)
    cdef _Probe probe(self)
    cdef bint accepts(self, Place match) except -1


@cython.final
cdef class _WatchedTest(Condition):
    cdef object run, path


@cython.final
cdef class _FieldTest(Condition):
    cdef object slot, inner, test
    cdef dict outcomes


@cython.final
cdef class _Probe(Found):
    cdef PathCondition test
    cdef bint has_match


cdef bint _holds(Condition condition, Place place) except -1
