cimport cython

from dynmsg._formats cimport walking
from dynmsg._formats.walking cimport Walker

cdef Py_ssize_t _MOST_RECORDS, _MOST_BYTES, _LARGE


@cython.locals(taken=list, records=list, size=Py_ssize_t, walker=Walker)
cpdef tuple next_run(frames, model)

@cython.locals(position=Py_ssize_t)
cdef bint _ends_with_a_field(Walker walker, bytes data) except -1
