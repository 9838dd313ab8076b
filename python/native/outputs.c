/* outputs.c - files that the package makes from traces. A readership travels as its bytes. */
#include "native.h"

typedef struct {
    const char *path;
    pfw_readership readership;
} request;

int to_readership(PyObject *bytes, void *readership)
{
    const char *data;
    Py_ssize_t size;
    if (!PyArg_Parse(bytes, "y#", &data, &size))
        return 0;
    if (size != sizeof(pfw_readership)) {
        PyErr_SetString(PyExc_ValueError, "that is no readership");
        return 0;
    }
    memcpy(readership, data, sizeof(pfw_readership));
    return 1;
}

static pfw_status do_readership(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    return *trace ? pfw_trace_readership(*trace, r->path, &r->readership, err) : PFW_OK;
}

static PyObject *readership(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = {0};
    if (!PyArg_ParseTuple(args, "Oy", &source, &r.path))
        return NULL;
    call *c = run_job(source, do_readership, &r);
    if (!c)
        return NULL;
    call_release(c);
    return PyBytes_FromStringAndSize((const char *)&r.readership, sizeof r.readership);
}

static PyObject *write_file(PyObject *Py_UNUSED(module), PyObject *args)
{
    request r;
    Py_buffer data;
    if (!PyArg_ParseTuple(args, "yy*O&", &r.path, &data, to_readership, &r.readership))
        return NULL;
    pfw_error err;
    PyThreadState *state = PyEval_SaveThread();
    pfw_status status = pfw_write_file(r.path, data.buf, (size_t)data.len, r.readership, &err);
    PyEval_RestoreThread(state);
    PyBuffer_Release(&data);
    return status == PFW_OK ? Py_NewRef(Py_None) : raise_error(&err);
}

static PyObject *wrote_file(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    int is_ours = pfw_wrote_file(path);
    PyEval_RestoreThread(state);
    return PyBool_FromLong(is_ours);
}

PyMethodDef output_functions[] = {
    {"readership", readership, METH_VARARGS, "Who may read a file that is made from the traces."},
    {"write_file", write_file, METH_VARARGS, "Replace a file atomically, for a readership."},
    {"wrote_file", wrote_file, METH_VARARGS, "Whether pfwkit wrote a file."},
    {0},
};
