/*
 * commands.c - runs the library's operations.
 *
 * Each output goes to a file, or into a window that keeps a bounded part of it and counts
 * the rest. Aggregations and comparisons can give a table instead.
 */
#include "native.h"

enum { MOST_OUTPUTS = 4 };

typedef struct {
    unsigned long long skip_lines, room, lines, bytes; /* `bytes` leaves out what was skipped */
    FILE *kept;
    char *text;
    size_t size;
} window;

typedef struct {
    const pfw_options *trace_options;
    pfw_filter filter;
    operation_options options[MOST_OUTPUTS]; /* only a call tree has some for each output */
    path_list baselines, variants;
    pfw_table *table;

    size_t count;
    pfw_output outputs[MOST_OUTPUTS];
    window windows[MOST_OUTPUTS];

    struct {
        const char *name;
        uint64_t value;
    } figures[8];
    size_t figure_count;
} request;

static void add_figure(request *r, const char *name, uint64_t value)
{
    r->figures[r->figure_count].name = name;
    r->figures[r->figure_count++].value = value;
}

/* ---- The operations ---- */

static pfw_status do_view(request *r, pfw_trace *trace, pfw_error *err)
{
    pfw_summary s = PFW_INIT(pfw_summary);
    pfw_status status = pfw_view(trace, &r->filter, &r->options->as.view, r->outputs, &s, err);
    add_figure(r, "matched", s.events_matched);
    add_figure(r, "scanned", s.events_scanned);
    add_figure(r, "files", s.files);
    add_figure(r, "chunks_scanned", s.chunks_scanned);
    add_figure(r, "chunks_skipped", s.chunks_skipped);
    return status;
}

static pfw_status do_validate(request *r, pfw_trace *trace, pfw_error *err)
{
    uint64_t damaged = 0;
    pfw_status status = pfw_validate(trace, r->outputs, &damaged, err);
    add_figure(r, "damaged_files", damaged);
    return status;
}

static pfw_status do_index(request *r, pfw_trace *trace, pfw_error *err)
{
    pfw_index_summary s = PFW_INIT(pfw_index_summary);
    pfw_status status = pfw_index_build(trace, &r->options->as.index, &s, err);
    add_figure(r, "files_indexed", s.files_indexed);
    add_figure(r, "files_fresh", s.files_fresh);
    add_figure(r, "files_failed", s.files_failed);
    add_figure(r, "entries_dropped", s.entries_dropped);
    add_figure(r, "events_indexed", s.events_indexed);
    add_figure(r, "trace_bytes", s.trace_bytes);
    add_figure(r, "index_bytes", s.index_bytes);
    return status;
}

static pfw_status do_count(request *r, pfw_trace *trace, pfw_error *err)
{
    if (r->options->as.count.by)
        return pfw_count_by(trace, &r->filter, r->options->as.count.by, r->outputs, err);
    uint64_t count = 0;
    pfw_status status = pfw_count(trace, &r->filter, &count, err);
    add_figure(r, "count", count);
    return status;
}

static pfw_status do_info(request *r, pfw_trace *trace, pfw_error *err)
{
    return pfw_info(trace, &r->options->as.info, r->outputs, err);
}

static pfw_status do_stats(request *r, pfw_trace *trace, pfw_error *err)
{
    return pfw_stats(trace, &r->filter, &r->options->as.stats, r->outputs, err);
}

static pfw_status do_aggregate(request *r, pfw_trace *trace, pfw_error *err)
{
    const pfw_aggregate_options *options = &r->options->as.aggregate;
    if (!r->count)
        return pfw_aggregate_table(trace, &r->filter, options, &r->table, err);
    uint64_t rows = 0;
    pfw_status status = pfw_aggregate(trace, &r->filter, options, r->outputs, &rows, err);
    add_figure(r, "row_count", rows);
    return status;
}

static pfw_status do_compare(request *r, pfw_trace *Py_UNUSED(trace), pfw_error *err)
{
    pfw_compare_options *options = &r->options->as.compare;
    options->baselines = r->baselines.items;
    options->baseline_count = r->baselines.count;
    options->variants = r->variants.items;
    options->variant_count = r->variants.count;
    if (!r->count)
        return pfw_compare_table(r->trace_options, &r->filter, options, &r->table, err);
    pfw_compare_summary s = PFW_INIT(pfw_compare_summary);
    pfw_status status = pfw_compare(r->trace_options, &r->filter, options, r->outputs, &s, err);
    add_figure(r, "compared", s.compared);
    add_figure(r, "regressions", s.regressions);
    return status;
}

static pfw_status do_analyze(request *r, pfw_trace *trace, pfw_error *err)
{
    return pfw_analyze(trace, &r->filter, &r->options->as.diagnosis, r->outputs, err);
}

static pfw_status do_diagnose(request *r, pfw_trace *trace, pfw_error *err)
{
    pfw_trace *baseline = NULL;
    pfw_status status = r->baselines.count ? pfw_trace_open(r->baselines.items, r->baselines.count,
                                                            r->trace_options, &baseline, err)
                                           : PFW_OK;
    if (status == PFW_OK)
        status =
            pfw_diagnose(trace, baseline, &r->filter, &r->options->as.diagnosis, r->outputs, err);
    pfw_trace_close(baseline);
    return status;
}

static pfw_status do_chains(request *r, pfw_trace *trace, pfw_error *err)
{
    uint64_t count = 0;
    pfw_status status =
        pfw_chains(trace, &r->filter, &r->options->as.chains, r->outputs, &count, err);
    add_figure(r, "count", count);
    return status;
}

static pfw_status do_call_tree(request *r, pfw_trace *trace, pfw_error *err)
{
    pfw_tree_target targets[MOST_OUTPUTS];
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        targets[i] = (pfw_tree_target){&r->options[i].as.tree, &r->outputs[i]};
    return pfw_call_tree(trace, &r->filter, targets, r->count, err);
}

static pfw_status do_operation(call *c, pfw_trace **trace, void *user, pfw_error *err)
{
    static const struct {
        const char *name;
        pfw_status (*run)(request *r, pfw_trace *trace, pfw_error *err);
    } runners[] = {
        {"view", do_view},           {"validate", do_validate}, {"index", do_index},
        {"count", do_count},         {"info", do_info},         {"stats", do_stats},
        {"aggregate", do_aggregate}, {"compare", do_compare},   {"analyze", do_analyze},
        {"diagnose", do_diagnose},   {"chains", do_chains},     {"call-tree", do_call_tree},
    };
    request *r = user;
    r->trace_options = call_options(c);
    for (size_t i = 0; i < sizeof runners / sizeof *runners; i++)
        if (strcmp(runners[i].name, r->options->operation->name) == 0)
            return runners[i].run(r, *trace, err);
    *err = (pfw_error){PFW_EINVAL, 0, "the package cannot run that operation"};
    return err->code;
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
    r->count = (size_t)PyTuple_Size(tuple);
    if (r->count < 1 || r->count > MOST_OUTPUTS) {
        PyErr_Format(PyExc_ValueError, "a command has 1 to %d outputs", MOST_OUTPUTS);
        return 0;
    }
    for (size_t i = 0; i < r->count; i++) {
        pfw_output *output = &r->outputs[i];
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
    PyObject *figures = PyDict_New(), *windows = PyList_New((Py_ssize_t)r->count);
    bool ok = figures && windows;
    for (size_t i = 0; ok && i < r->figure_count; i++) {
        PyObject *value = PyLong_FromUnsignedLongLong(r->figures[i].value);
        ok = value && PyDict_SetItemString(figures, r->figures[i].name, value) == 0;
        Py_XDECREF(value);
    }
    for (size_t i = 0; ok && i < r->count; i++) {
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
    for (size_t i = 0; i < MOST_OUTPUTS; i++) {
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
    for (size_t i = 0; is_ready && i < r.count; i++) {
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
        result = run_for_table(source, do_operation, &r, &r.table);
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
