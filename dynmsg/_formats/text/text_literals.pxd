cimport cython

from dynmsg._compiled cimport text_primitives
from dynmsg._descriptors.model cimport FieldModel

cpdef Py_ssize_t skip_space(str source, Py_ssize_t position) except -1

@cython.locals(quote=Py_UCS4, position=Py_ssize_t)
cpdef Py_ssize_t read_string(bytearray out, str source, Py_ssize_t start) except -1

cpdef read_word(FieldModel field, str word)
