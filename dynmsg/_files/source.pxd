cimport cython


cdef class Source:
    cdef dict __dict__
    cdef bytes _buffer
    cdef Py_ssize_t _position
    cdef public long long offset

    @cython.locals(start=Py_ssize_t, end=Py_ssize_t)
    cpdef take(self, Py_ssize_t count)
