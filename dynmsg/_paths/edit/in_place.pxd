cimport cython

from dynmsg._messages.direct cimport scratch
from dynmsg._messages.direct.scratch cimport Scratch
from dynmsg._paths cimport places
from dynmsg._paths.places cimport Place
from dynmsg._paths.walking.walks cimport Found, Matches
from dynmsg._paths.workspace cimport Workspace


@cython.final
cdef class _Value:
    cdef object slot, stored
    cdef list elements
    cdef bint is_scalar
    cdef long long size


@cython.final
cdef class InPlace:
    cdef object binding, start, compute, assignment_for
    cdef tuple _latest
    cdef readonly object keys, results, value_for
    cdef readonly bint deletes, appends, waits
    cdef dict _values
    cdef _Value _last

    @cython.locals(writer=_Writer, root=Place)
    cpdef run(self, Workspace workspace)
    cdef computed(self, Place place)
    cdef _Value value(self, slot)


@cython.final
cdef class _Writer(Found):
    cdef InPlace statement
    cdef Scratch copy
    cdef Py_ssize_t count, _holds
    cdef list _waiting

    @cython.locals(statement=InPlace)
    cdef _write(self, Place place, computed)
    cdef _write_value(self, Place place, _Value value)
    cdef _set_scalar(self, Place place, new, long long size)


@cython.final
cdef class _FewMatches(Matches):
    cdef object workspace
    cdef long long most
