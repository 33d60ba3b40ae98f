cimport cython

from dynmsg._compiled cimport object_primitives


@cython.locals(index=Py_ssize_t, last=Py_ssize_t, last_old=Py_ssize_t, last_new=Py_ssize_t)
cpdef tuple distance(old_values, new_values, size, double tolerance)
