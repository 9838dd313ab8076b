/* table.c - Table: the result of an analysis, which gives its batches once. */
#include "native.h"

typedef struct {
    PyObject base;
    pfw_table *table; /* NULL while a thread works on it */
} table_object;

PyObject *table_wrap(pfw_table *table)
{
    table_object *self = PyObject_New(table_object, table_type);
    if (!self) {
        pfw_table_free(table);
        return NULL;
    }
    self->table = table;
    return &self->base;
}

static PyObject *next_batch(PyObject *object, PyObject *args)
{
    table_object *self = (table_object *)object;
    unsigned most_rows;
    if (!PyArg_ParseTuple(args, "I", &most_rows))
        return NULL;
    pfw_table *table = self->table;
    if (!table)
        return PyErr_Format(PyExc_ValueError, "the table is in use by another thread");

    pfw_piece *batch;
    pfw_error err;
    self->table = NULL;
    PyThreadState *state = PyEval_SaveThread();
    pfw_status status = pfw_table_next(table, most_rows, &batch, &err);
    PyEval_RestoreThread(state);
    self->table = table;
    if (status != PFW_OK)
        return raise_error(&err);
    return batch ? piece_wrap(batch) : Py_NewRef(Py_None);
}

static void table_dealloc(PyObject *self)
{
    pfw_table_free(((table_object *)self)->table);
    free_object(self);
}

static PyMethodDef methods[] = {
    {"next_batch", next_batch, METH_VARARGS, "The next batch of at most so many rows, or None."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "The result of an analysis."},
    {Py_tp_dealloc, table_dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec table_spec = {
    .name = "pfwkit._native.Table",
    .basicsize = sizeof(table_object),
    .flags = TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
