/* index.c - building the index, and the calls that answer with JSON. */
#include "native.h"

typedef struct {
    pfw_filter filter;
    int force, no_metadata;
    unsigned long long checkpoint_bytes;
    pfw_output output;
} request;

static pfw_status do_build(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    pfw_index_options options = {.struct_size = sizeof options, .rebuild = r->force};
    return pfw_index_build(*trace, &options, NULL, err);
}

static PyObject *build_index(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = {0};
    if (!PyArg_ParseTuple(args, "Op", &source, &r.force))
        return NULL;
    call *c = run_job(source, do_build, &r);
    if (!c)
        return NULL;
    call_release(c);
    Py_RETURN_NONE;
}

static pfw_status do_describe(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    return pfw_index_describe(*trace, &r->filter, r->no_metadata, r->checkpoint_bytes, &r->output,
                              err);
}

static PyObject *describe_index(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = {0};
    if (!PyArg_ParseTuple(args, "OO&pK", &source, to_filter, &r.filter, &r.no_metadata,
                          &r.checkpoint_bytes))
        return NULL;
    return run_for_text(source, do_describe, &r, &r.output, PFW_FORMAT_JSON);
}

static pfw_status do_hash_tables(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    return pfw_hash_tables(*trace, &r->output, err);
}

static PyObject *hash_tables(PyObject *Py_UNUSED(module), PyObject *source)
{
    request r = {0};
    return run_for_text(source, do_hash_tables, &r, &r.output, PFW_FORMAT_JSON);
}

static PyObject *check_filter(PyObject *Py_UNUSED(module), PyObject *tuple)
{
    pfw_filter filter;
    pfw_error err;
    if (!to_filter(tuple, &filter))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    pfw_status status = pfw_filter_check(&filter, &err);
    PyEval_RestoreThread(state);
    return status == PFW_OK ? Py_NewRef(Py_None) : raise_error(&err);
}

PyMethodDef index_functions[] = {
    {"build_index", build_index, METH_VARARGS, "Index what is new or changed, or everything."},
    {"describe_index", describe_index, METH_VARARGS, "What the index knows, as JSON."},
    {"hash_tables", hash_tables, METH_O, "The name of every hash, as JSON."},
    {"check_filter", check_filter, METH_O, "Raise if a filter is not valid."},
    {0},
};
