cimport cython

from dynmsg._formats cimport walking
from dynmsg._wire.blocks cimport Block


@cython.locals(walker=walking.Walker, position=Py_ssize_t, at=Py_ssize_t, stop=Py_ssize_t)
cdef bint _all_parse(Block block, model) except -1

@cython.locals(at=Py_ssize_t)
cdef Py_ssize_t _first_unsound(Block block, Py_ssize_t first, model) except -1
