/* module.c - sets up pfwkit._native. Its state is global, so it serves one interpreter. */
#include "native.h"

PyTypeObject *piece_type, *record_type, *table_type;

static PyObject *default_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromUnsignedLong(pfw_default_threads());
}

static PyMethodDef own_functions[] = {
    {"default_threads", default_threads, METH_NOARGS, "The CPUs that this process may use."},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "pfwkit._native",
    .m_doc = "The bindings of libpfw. Use them through the pfwkit package.",
    .m_size = -1,
    .m_methods = own_functions,
};

void free_object(PyObject *self)
{
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

/* The type is never freed, since objects are made from it until the process ends. */
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

static bool fill(PyObject *module)
{
    if (calls_setup() != 0 || Py_AtExit(calls_stop_all) < 0) {
        PyErr_SetString(PyExc_ImportError, "cannot install pfwkit's handlers for fork and exit");
        return false;
    }
    return errors_setup() == 0 && record_setup() == 0 &&
           (piece_type = add_type(module, &piece_spec)) &&
           (record_type = add_type(module, &record_spec)) &&
           (table_type = add_type(module, &table_spec)) && add_type(module, &reader_spec) &&
           add_type(module, &ipc_spec) && add_type(module, &tree_spec) &&
           add_type(module, &timeline_spec) &&
           PyModule_AddFunctions(module, index_functions) == 0 &&
           PyModule_AddFunctions(module, chain_functions) == 0 &&
           PyModule_AddFunctions(module, command_functions) == 0 &&
           PyModule_AddFunctions(module, part_functions) == 0 &&
           PyModule_AddFunctions(module, output_functions) == 0 &&
           PyModule_AddFunctions(module, stream_functions) == 0 &&
           PyModule_AddFunctions(module, option_functions) == 0 &&
           PyModule_AddFunctions(module, reshape_functions) == 0 &&
           PyModule_AddStringConstant(module, "version", pfw_version()) == 0;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
