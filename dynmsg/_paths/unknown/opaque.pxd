cimport cython

from dynmsg._compiled cimport object_primitives
from dynmsg._descriptors.model cimport FieldModel, TypeModel
from dynmsg._formats.walking cimport Walker


@cython.final
cdef class _Search(Walker):
    cdef bytes data
    cdef object wanted

    @cython.locals(field=FieldModel, end=Py_ssize_t)
    cpdef path_in(self, TypeModel model, Py_ssize_t position, Py_ssize_t stop)
