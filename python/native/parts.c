/* parts.c - the calls of <pfw/internal/parts.h>. Partial results are bytes. */
#include "native.h"

typedef struct {
    pfw_filter filter;
    pfw_read_options read;
    operation_options options;
    unsigned part, parts;
    int flag;
    pfw_partial *partials;
    size_t count;
    uint64_t number;
    pfw_output output;
    pfw_table *table;
} request;

static request new_request(void)
{
    return (request){.read = PFW_INIT(pfw_read_options)};
}

/* Borrows from a tuple of bytes. The caller frees r->partials, also after a failure. */
static bool read_partials(PyObject *tuple, request *r)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0)
        return false;
    if (!(r->partials = calloc((size_t)count + 1, sizeof *r->partials)))
        return PyErr_NoMemory();
    for (; r->count < (size_t)count; r->count++) {
        char *data;
        Py_ssize_t size;
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, (Py_ssize_t)r->count), &data, &size) < 0)
            return false;
        r->partials[r->count] = (pfw_partial){data, (size_t)size};
    }
    return true;
}

static PyObject *run_for_bytes(PyObject *source, job_action action, request *r)
{
    return run_for_text(source, action, r, &r->output, PFW_FORMAT_DEFAULT);
}

static PyObject *run_on_partials(PyObject *source, PyObject *tuple, job_action action, request *r)
{
    PyObject *result = read_partials(tuple, r) ? run_for_bytes(source, action, r) : NULL;
    free(r->partials);
    return result;
}

/* For the functions that take a source and partials, and nothing else. */
static PyObject *combine(PyObject *args, job_action action)
{
    PyObject *source, *partials;
    request r = new_request();
    if (!PyArg_ParseTuple(args, "OO", &source, &partials))
        return NULL;
    return run_on_partials(source, partials, action, &r);
}

static pfw_status do_fingerprint(call *Py_UNUSED(c), pfw_trace **trace, void *user,
                                 pfw_error *Py_UNUSED(err))
{
    *(uint64_t *)user = pfw_trace_fingerprint(*trace);
    return PFW_OK;
}

static PyObject *fingerprint(PyObject *Py_UNUSED(module), PyObject *source)
{
    uint64_t number = 0;
    call *c = run_job(source, do_fingerprint, &number);
    PyObject *result = c ? PyLong_FromUnsignedLongLong(number) : NULL;
    call_release(c);
    return result;
}

/* ---- Names ---- */

static pfw_status do_names_part(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    return pfw_names_part(*trace, r->flag, r->part, r->parts, &r->output, err);
}

static PyObject *names_part(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = new_request();
    if (!PyArg_ParseTuple(args, "OIIp", &source, &r.part, &r.parts, &r.flag))
        return NULL;
    return run_for_bytes(source, do_names_part, &r);
}

static pfw_status do_names_merge(call *Py_UNUSED(c), pfw_trace **Py_UNUSED(trace), void *user,
                                 pfw_error *err)
{
    const request *r = user;
    return pfw_names_merge(r->partials, r->count, &r->output, err);
}

static PyObject *names_merge(PyObject *Py_UNUSED(module), PyObject *args)
{
    return combine(args, do_names_merge);
}

/* ---- The schema ---- */

static pfw_status do_inference_part(call *Py_UNUSED(c), pfw_trace **trace, void *user,
                                    pfw_error *err)
{
    const request *r = user;
    return pfw_inference_part(*trace, &r->filter, &r->read, r->part, r->parts, &r->output, err);
}

static PyObject *inference_part(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = new_request();
    if (!PyArg_ParseTuple(args, "OIIO&(ppz)p", &source, &r.part, &r.parts, to_filter, &r.filter,
                          &r.read.flatten, &r.read.normalize, &r.read.columns, &r.read.as_view))
        return NULL;
    return run_for_bytes(source, do_inference_part, &r);
}

static pfw_status do_inference_finish(call *Py_UNUSED(c), pfw_trace **trace, void *user,
                                      pfw_error *err)
{
    const request *r = user;
    return pfw_inference_finish(*trace, &r->filter, &r->read, r->partials, r->count, &r->output,
                                err);
}

static PyObject *inference_finish(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source, *partials;
    request r = new_request();
    if (!PyArg_ParseTuple(args, "OOO&(ppz)p", &source, &partials, to_filter, &r.filter,
                          &r.read.flatten, &r.read.normalize, &r.read.columns, &r.read.as_view))
        return NULL;
    return run_on_partials(source, partials, do_inference_finish, &r);
}

static PyObject *inference_batch(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *places = NULL;
    const char *schema;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#|O!", &schema, &size, &PyTuple_Type, &places))
        return NULL;
    Py_ssize_t count = places ? PyTuple_Size(places) : 0;
    uint32_t *columns = places ? calloc((size_t)count + 1, sizeof *columns) : NULL;
    if (places && !columns)
        return PyErr_NoMemory();
    bool parsed = true;
    for (Py_ssize_t i = 0; parsed && i < count; i++)
        parsed = PyArg_Parse(PyTuple_GetItem(places, i), "I", &columns[i]);

    pfw_piece *like = NULL;
    pfw_error err;
    if (parsed && pfw_inference_batch((pfw_partial){schema, (size_t)size}, columns, (size_t)count,
                                      &like, &err) != PFW_OK)
        raise_error(&err);
    free(columns);
    return like ? piece_wrap(like) : NULL;
}

/* ---- Aggregation ---- */

static pfw_status do_aggregate_part(call *Py_UNUSED(c), pfw_trace **trace, void *user,
                                    pfw_error *err)
{
    const request *r = user;
    return pfw_aggregate_part(*trace, &r->filter, &r->options.as.aggregate, r->part, r->parts,
                              &r->output, err);
}

static PyObject *aggregate_part(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source, *options, *result = NULL;
    request r = new_request();
    if (PyArg_ParseTuple(args, "OIIO&O", &source, &r.part, &r.parts, to_filter, &r.filter,
                         &options) &&
        read_options(options, &r.options))
        result = run_for_text(source, do_aggregate_part, &r, &r.output, PFW_FORMAT_ARROW);
    options_free(&r.options);
    return result;
}

static pfw_status do_aggregate_merge(call *Py_UNUSED(c), pfw_trace **Py_UNUSED(trace), void *user,
                                     pfw_error *err)
{
    const request *r = user;
    return pfw_aggregate_merge(r->partials, r->count, &r->output, err);
}

static PyObject *aggregate_merge(PyObject *Py_UNUSED(module), PyObject *args)
{
    return combine(args, do_aggregate_merge);
}

static pfw_status do_aggregate_finish(call *Py_UNUSED(c), pfw_trace **trace, void *user,
                                      pfw_error *err)
{
    request *r = user;
    r->options.as.aggregate.partials = r->partials;
    r->options.as.aggregate.partial_count = r->count;
    return pfw_aggregate_table(*trace, &r->filter, &r->options.as.aggregate, &r->table, err);
}

static PyObject *aggregate_finish(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source, *partials, *options, *result = NULL;
    request r = new_request();
    if (PyArg_ParseTuple(args, "OOO&O", &source, &partials, to_filter, &r.filter, &options) &&
        read_options(options, &r.options) && read_partials(partials, &r))
        result = run_for_table(source, do_aggregate_finish, &r, &r.table);
    options_free(&r.options);
    free(r.partials);
    return result;
}

/* ---- The index ---- */

static pfw_status do_index_part(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    return pfw_index_part(*trace, r->flag, r->part, r->parts, &r->output, &r->number, err);
}

static PyObject *index_part(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = new_request();
    if (!PyArg_ParseTuple(args, "OIIp", &source, &r.part, &r.parts, &r.flag))
        return NULL;
    PyObject *uncommitted = run_for_bytes(source, do_index_part, &r);
    return uncommitted ? Py_BuildValue("NK", uncommitted, (unsigned long long)r.number) : NULL;
}

static pfw_status do_index_commit(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    return pfw_index_commit(*trace, r->partials, r->count, err);
}

static PyObject *index_commit(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *nothing = combine(args, do_index_commit);
    if (!nothing)
        return NULL;
    Py_DECREF(nothing);
    Py_RETURN_NONE;
}

PyMethodDef part_functions[] = {
    {"fingerprint", fingerprint, METH_O, "A number that stands for the files as they are now."},
    {"names_part", names_part, METH_VARARGS, "The names that a part defines."},
    {"names_merge", names_merge, METH_VARARGS, "The names of neighbouring parts, as one."},
    {"inference_part", inference_part, METH_VARARGS, "The columns of a part."},
    {"inference_finish", inference_finish, METH_VARARGS, "The schema of all parts."},
    {"inference_batch", inference_batch, METH_VARARGS, "A batch of no rows with that schema."},
    {"aggregate_part", aggregate_part, METH_VARARGS, "The aggregation of a part."},
    {"aggregate_merge", aggregate_merge, METH_VARARGS, "Those of some parts, as one."},
    {"aggregate_finish", aggregate_finish, METH_VARARGS, "The table of all parts."},
    {"index_part", index_part, METH_VARARGS, "Index a part; gives that and the number of files."},
    {"index_commit", index_commit, METH_VARARGS, "Commit what the parts wrote."},
    {0},
};
