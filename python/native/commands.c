/*
 * commands.c - runs the library's operations.
 *
 * Each output goes to a file, or into a window that keeps a bounded part of it and counts
 * the rest. Aggregations and comparisons can give a table instead.
 */
#include "native.h"

typedef struct {
    unsigned long long skip_lines, room, lines, bytes; /* `bytes` leaves out what was skipped */
    FILE *kept;
    char *text;
    size_t size;
} window;

typedef struct {
    pfw_request run;
    pfw_filter filter;
    operation_options options[PFW_MOST_OUTPUTS];
    path_list baselines, variants;
    window windows[PFW_MOST_OUTPUTS];
} request;

static pfw_status do_operation(call *c, pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    r->run.trace = *trace;
    r->run.trace_options = call_options(c);
    r->run.filter = &r->filter;
    r->run.baselines = (pfw_list){r->baselines.items, r->baselines.count};
    r->run.variants = (pfw_list){r->variants.items, r->variants.count};
    for (size_t i = 0; i < PFW_MOST_OUTPUTS; i++)
        r->run.options[i] = &r->options[i].as;
    return r->options->operation->run(&r->run, err);
}

/* ---- Outputs ---- */

static int write_to_window(void *user, const char *data, size_t size)
{
    window *w = user;
    const char *end = data + size, *start = w->lines < w->skip_lines ? end : data;
    for (const char *p = data; p < end && (p = memchr(p, '\n', (size_t)(end - p)));) {
        p++;
        if (++w->lines == w->skip_lines)
            start = p;
    }
    size_t offered = (size_t)(end - start), taken = offered < w->room ? offered : (size_t)w->room;
    w->bytes += offered;
    w->room -= taken;
    return fwrite(start, 1, taken, w->kept) == taken ? 0 : ENOMEM;
}

/* Each item is a format, a path or else b"", the lines to skip and the bytes to keep. */
static int open_outputs(PyObject *tuple, request *r)
{
    r->run.output_count = (size_t)PyTuple_Size(tuple);
    if (r->run.output_count < 1 || r->run.output_count > PFW_MOST_OUTPUTS) {
        PyErr_Format(PyExc_ValueError, "a command has 1 to %d outputs", PFW_MOST_OUTPUTS);
        return 0;
    }
    for (size_t i = 0; i < r->run.output_count; i++) {
        pfw_output *output = &r->run.outputs[i];
        window *w = &r->windows[i];
        *output = PFW_INIT(pfw_output);
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)i), "IyKKI", &output->format,
                              &output->path, &w->skip_lines, &w->room, &output->force))
            return 0;
        if (!(w->kept = open_memstream(&w->text, &w->size))) {
            PyErr_NoMemory();
            return 0;
        }
        output->path = *output->path ? output->path : NULL;
        output->write = output->path ? NULL : write_to_window;
        output->user = w;
    }
    return 1;
}

static PyObject *make_result(request *r)
{
    PyObject *figures = PyDict_New(), *windows = PyList_New((Py_ssize_t)r->run.output_count);
    bool ok = figures && windows;
    for (size_t i = 0; ok && i < r->run.figure_count; i++) {
        PyObject *value = PyLong_FromUnsignedLongLong(r->run.figures[i].value);
        ok = value && PyDict_SetItemString(figures, r->run.figures[i].name, value) == 0;
        Py_XDECREF(value);
    }
    for (size_t i = 0; ok && i < r->run.output_count; i++) {
        window *w = &r->windows[i];
        PyObject *item =
            fflush(w->kept) == 0 && w->text
                ? Py_BuildValue("y#KK", w->text, (Py_ssize_t)w->size, w->lines, w->bytes)
                : PyErr_NoMemory();
        ok = item && PyList_SetItem(windows, (Py_ssize_t)i, item) == 0;
    }
    PyObject *result = ok ? PyTuple_Pack(2, figures, windows) : NULL;
    Py_XDECREF(figures);
    Py_XDECREF(windows);
    return result;
}

/* A pair of tuples: the baselines, and the variants. */
static bool read_runs(PyObject *pair, request *r)
{
    PyObject *baselines, *variants;
    return PyArg_ParseTuple(pair, "OO", &baselines, &variants) &&
           read_paths(baselines, &r->baselines) == 0 && read_paths(variants, &r->variants) == 0;
}

static void free_request(request *r)
{
    for (size_t i = 0; i < PFW_MOST_OUTPUTS; i++) {
        options_free(&r->options[i]);
        if (r->windows[i].kept)
            (void)fclose(r->windows[i].kept);
        free(r->windows[i].text);
    }
    free(r->baselines.items);
    free(r->variants.items);
}

static PyObject *run_operation(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source, *options, *outputs, *runs;
    request r = {0};
    bool is_ready = PyArg_ParseTuple(args, "OO&O!O!O", &source, to_filter, &r.filter, &PyTuple_Type,
                                     &options, &PyTuple_Type, &outputs, &runs) &&
                    open_outputs(outputs, &r) && read_runs(runs, &r);
    for (size_t i = 0; is_ready && i < r.run.output_count; i++) {
        PyObject *item = PyTuple_GetItem(options, (Py_ssize_t)i);
        is_ready = item && read_options(item, &r.options[i]);
    }
    call *c = is_ready ? run_job(source, do_operation, &r) : NULL;
    PyObject *result = c ? make_result(&r) : NULL;
    call_release(c);
    free_request(&r);
    return result;
}

static PyObject *run_for_rows(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source, *options, *runs, *result = NULL;
    request r = {0};
    if (PyArg_ParseTuple(args, "OO&OO", &source, to_filter, &r.filter, &options, &runs) &&
        read_options(options, r.options) && read_runs(runs, &r))
        result = run_for_table(source, do_operation, &r, &r.run.table);
    free_request(&r);
    return result;
}

static PyObject *save_recipe(PyObject *Py_UNUSED(module), PyObject *args)
{
    pfw_filter filter;
    int no_metadata;
    const char *path;
    pfw_error err;
    if (!PyArg_ParseTuple(args, "O&py", to_filter, &filter, &no_metadata, &path))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    pfw_status status = pfw_recipe_save(&filter, no_metadata, path, &err);
    PyEval_RestoreThread(state);
    return status == PFW_OK ? Py_NewRef(Py_None) : raise_error(&err);
}

PyMethodDef command_functions[] = {
    {"run_operation", run_operation, METH_VARARGS,
     "Its figures, and for each output the text kept, all its lines and its bytes."},
    {"run_for_rows", run_for_rows, METH_VARARGS, "An aggregation or a comparison, as a table."},
    {"save_recipe", save_recipe, METH_VARARGS, "Save a filter in a file."},
    {0},
};
