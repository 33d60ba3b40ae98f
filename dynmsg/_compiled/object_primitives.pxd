from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject, PyTypeObject
from cpython.type cimport PyType_IsSubtype


cdef inline object allocate(base, cls):
    if not (isinstance(base, type) and isinstance(cls, type) and PyType_IsSubtype(<type>cls, <type>base)):
        raise TypeError("expected a class and one of its subclasses")
    no_arguments = ()
    return (<PyTypeObject*>base).tp_new(<type>cls, <PyObject*>no_arguments, NULL)


cdef inline int check_interrupt() except -1:
    return PyErr_CheckSignals()
