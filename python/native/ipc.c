/* ipc.c - IpcFile: an Arrow IPC file that is being written. */
#include "native.h"

typedef struct {
    PyObject base;
    pfw_ipc_file *file; /* NULL once closed, and while a thread works on it */
} ipc_object;

static PyObject *ipc_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"path", "compression", "readership", NULL};
    const char *path;
    int compression;
    pfw_readership readership;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "yiO&", names, &path, &compression,
                                     to_readership, &readership))
        return NULL;
    ipc_object *self = (ipc_object *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;

    pfw_ipc_file *file;
    pfw_error err;
    PyThreadState *state = PyEval_SaveThread();
    pfw_status status =
        pfw_ipc_create_for(readership, path, (pfw_ipc_compression)compression, &file, &err);
    PyEval_RestoreThread(state);
    if (status != PFW_OK) {
        Py_DECREF(&self->base);
        return raise_error(&err);
    }
    self->file = file;
    return &self->base;
}

static pfw_ipc_file *take_file(PyObject *object)
{
    ipc_object *self = (ipc_object *)object;
    pfw_ipc_file *file = self->file;
    self->file = NULL;
    return file;
}

/* Adds a batch, or if batch is NULL commits the file with its losses. */
static PyObject *write_file(PyObject *self, pfw_piece *batch, const char *losses)
{
    pfw_ipc_file *file = take_file(self);
    if (!file)
        return PyErr_Format(PyExc_ValueError, "the Arrow file is closed or in use");

    pfw_error err;
    PyThreadState *state = PyEval_SaveThread();
    pfw_status status =
        batch ? pfw_ipc_add(file, batch, &err) : pfw_ipc_note_losses(file, losses, &err);
    if (!batch && status == PFW_OK)
        status = pfw_ipc_commit(file, &err);
    PyEval_RestoreThread(state);
    ((ipc_object *)self)->file = file;
    return status == PFW_OK ? Py_NewRef(Py_None) : raise_error(&err);
}

static PyObject *ipc_add(PyObject *self, PyObject *args)
{
    PyObject *batch;
    if (!PyArg_ParseTuple(args, "O!", piece_type, &batch))
        return NULL;
    return write_file(self, piece_of(batch)->piece, NULL);
}

static PyObject *ipc_commit(PyObject *self, PyObject *args)
{
    const char *losses;
    return PyArg_ParseTuple(args, "s", &losses) ? write_file(self, NULL, losses) : NULL;
}

static PyObject *ipc_close(PyObject *self, PyObject *Py_UNUSED(args))
{
    pfw_ipc_file *file = take_file(self);
    PyThreadState *state = PyEval_SaveThread();
    pfw_ipc_close(file);
    PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

static void ipc_dealloc(PyObject *self)
{
    pfw_ipc_close(take_file(self));
    free_object(self);
}

static PyMethodDef methods[] = {
    {"add", ipc_add, METH_VARARGS, "Add a batch. The first gives the schema."},
    {"commit", ipc_commit, METH_VARARGS, "Finish the file and give it its name."},
    {"close", ipc_close, METH_NOARGS, "Discard the file, unless it was committed."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "An Arrow IPC file that appears whole or not at all."},
    {Py_tp_new, ipc_new},
    {Py_tp_dealloc, ipc_dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec ipc_spec = {
    .name = "pfwkit._native.IpcFile",
    .basicsize = sizeof(ipc_object),
    .flags = TYPE_FLAGS,
    .slots = slots,
};
