from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject, PyTypeObject

cdef extern from "Python.h":
    bint PyObject_IS_GC(object container)
    void PyObject_GC_UnTrack(PyObject* container)
    bint PyUnicode_IS_ASCII(object text)


cdef inline object allocate(cls):
    # The class that decides the layout is the last one before `object` in the chain of main bases.
    if not isinstance(cls, type):
        raise TypeError("expected a class")
    cdef PyTypeObject* base = <PyTypeObject*>cls
    while base.tp_base != NULL and base.tp_base.tp_base != NULL:
        base = base.tp_base
    no_arguments = ()
    return base.tp_new(<type>cls, <PyObject*>no_arguments, NULL)


cdef inline int check_interrupt() except -1:
    return PyErr_CheckSignals()


cdef inline int untrack(container) noexcept:
    if PyObject_IS_GC(container):
        PyObject_GC_UnTrack(<PyObject*>container)
    return 0


cdef inline bint is_ascii(text) except -1:
    if not isinstance(text, str):
        raise TypeError("expected a str")
    return PyUnicode_IS_ASCII(text)
