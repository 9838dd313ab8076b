/*
 * commands.c - the library's reports with all their options, as the commands give them.
 *
 * Each output goes to a file, or into a window that keeps a bounded part of it and counts
 * the rest. pfwkit/_commands.py has the tuples of options.
 */
#include "native.h"

#include <pfw/call_tree.h>
#include <pfw/chains.h>

enum { MOST_OUTPUTS = 4 };

typedef struct {
    unsigned long long skip_lines, room, lines, bytes; /* `bytes` leaves out what was skipped */
    FILE *kept;
    char *text;
    size_t size;
} window;

typedef struct {
    pfw_filter filter;
    union {
        pfw_view_options view;
        pfw_info_options info;
        pfw_stats_options stats;
        pfw_aggregate_options aggregate;
        pfw_chains_options chains;
        pfw_tree_write_options trees[MOST_OUTPUTS];
        const char *fields;
        int flag;
    } options;
    comparison comparison;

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

/* ---- The commands. Each has a reader of its options, which returns 0 if it fails. ---- */

static int read_view(PyObject *tuple, request *r)
{
    pfw_view_options *o = &r->options.view;
    *o = PFW_INIT(pfw_view_options);
    return PyArg_ParseTuple(tuple, "IIKzz", &o->no_metadata, &o->unordered, &o->limit, &o->sort,
                            &o->fields);
}

static pfw_status do_view(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    pfw_summary s = PFW_INIT(pfw_summary);
    pfw_status status = pfw_view(*trace, &r->filter, &r->options.view, r->outputs, &s, err);
    add_figure(r, "matched", s.events_matched);
    add_figure(r, "scanned", s.events_scanned);
    add_figure(r, "files", s.files);
    add_figure(r, "chunks_scanned", s.chunks_scanned);
    add_figure(r, "chunks_skipped", s.chunks_skipped);
    return status;
}

static int read_flag(PyObject *tuple, request *r)
{
    return PyArg_ParseTuple(tuple, "|p", &r->options.flag);
}

static pfw_status do_save_recipe(call *Py_UNUSED(c), pfw_trace **Py_UNUSED(trace), void *user,
                                 pfw_error *err)
{
    const request *r = user;
    return pfw_recipe_save(&r->filter, r->options.flag, r->outputs->path, err);
}

static pfw_status do_validate(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    uint64_t damaged = 0;
    pfw_status status = pfw_validate(*trace, r->outputs, &damaged, err);
    add_figure(r, "damaged_files", damaged);
    return status;
}

static pfw_status do_index(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    pfw_index_summary s = PFW_INIT(pfw_index_summary);
    pfw_index_options options = {.struct_size = sizeof options, .rebuild = r->options.flag};
    pfw_status status = pfw_index_build(*trace, &options, &s, err);
    add_figure(r, "files_indexed", s.files_indexed);
    add_figure(r, "files_fresh", s.files_fresh);
    add_figure(r, "files_failed", s.files_failed);
    add_figure(r, "entries_dropped", s.entries_dropped);
    add_figure(r, "events_indexed", s.events_indexed);
    add_figure(r, "trace_bytes", s.trace_bytes);
    add_figure(r, "index_bytes", s.index_bytes);
    return status;
}

static int read_count(PyObject *tuple, request *r)
{
    return PyArg_ParseTuple(tuple, "z", &r->options.fields);
}

static pfw_status do_count(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    if (r->options.fields)
        return pfw_count_by(*trace, &r->filter, r->options.fields, r->outputs, err);
    uint64_t count = 0;
    pfw_status status = pfw_count(*trace, &r->filter, &count, err);
    add_figure(r, "count", count);
    return status;
}

static int read_info(PyObject *tuple, request *r)
{
    pfw_info_options *o = &r->options.info;
    *o = PFW_INIT(pfw_info_options);
    return PyArg_ParseTuple(tuple, "II", &o->detailed, &o->rebuild);
}

static pfw_status do_info(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    return pfw_info(*trace, &r->options.info, r->outputs, err);
}

static int read_stats(PyObject *tuple, request *r)
{
    pfw_stats_options *o = &r->options.stats;
    *o = PFW_INIT(pfw_stats_options);
    return PyArg_ParseTuple(tuple, "IzzzKK", &o->merge, &o->report, &o->group_by, &o->sort, &o->top,
                            &o->top_threads);
}

static pfw_status do_stats(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    return pfw_stats(*trace, &r->filter, &r->options.stats, r->outputs, err);
}

static int read_aggregate(PyObject *tuple, request *r)
{
    return to_aggregate_options(tuple, &r->options.aggregate);
}

static pfw_status do_aggregate(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    uint64_t rows = 0;
    pfw_status status =
        pfw_aggregate(*trace, &r->filter, &r->options.aggregate, r->outputs, &rows, err);
    add_figure(r, "row_count", rows);
    return status;
}

static int read_compare(PyObject *tuple, request *r)
{
    return to_comparison(tuple, &r->comparison);
}

static pfw_status do_compare(call *c, pfw_trace **Py_UNUSED(trace), void *user, pfw_error *err)
{
    request *r = user;
    pfw_compare_summary s = PFW_INIT(pfw_compare_summary);
    pfw_status status =
        pfw_compare(call_options(c), &r->filter, &r->comparison.options, r->outputs, &s, err);
    add_figure(r, "compared", s.compared);
    add_figure(r, "regressions", s.regressions);
    return status;
}

static int read_chains(PyObject *tuple, request *r)
{
    pfw_chains_options *o = &r->options.chains;
    *o = PFW_INIT(pfw_chains_options);
    return PyArg_ParseTuple(tuple, "ssIIIL", &o->pattern, &o->name, &o->scope,
                            &o->no_exclusive_wildcard, &o->summary, &o->chain_pid);
}

static pfw_status do_chains(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    uint64_t count = 0;
    pfw_status status = pfw_chains(*trace, &r->filter, &r->options.chains, r->outputs, &count, err);
    add_figure(r, "count", count);
    return status;
}

/* A layout and a depth for each output. */
static int read_call_tree(PyObject *tuple, request *r)
{
    for (size_t i = 0; i < r->count; i++) {
        pfw_tree_write_options *o = &r->options.trees[i];
        *o = PFW_INIT(pfw_tree_write_options);
        PyObject *pair = PyTuple_GetItem(tuple, (Py_ssize_t)i);
        if (!pair || !PyArg_ParseTuple(pair, "II", &o->layout, &o->max_depth))
            return 0;
    }
    return 1;
}

static pfw_status do_call_tree(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    pfw_tree_target targets[MOST_OUTPUTS];
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        targets[i] = (pfw_tree_target){&r->options.trees[i], &r->outputs[i]};
    return pfw_call_tree(*trace, &r->filter, targets, r->count, err);
}

typedef struct {
    const char *name;
    int (*read_options)(PyObject *tuple, request *r);
    job_action action;
} command;

static const command commands[] = {
    {"view", read_view, do_view},
    {"save_recipe", read_flag, do_save_recipe},
    {"validate", read_flag, do_validate},
    {"index", read_flag, do_index},
    {"count", read_count, do_count},
    {"info", read_info, do_info},
    {"stats", read_stats, do_stats},
    {"aggregate", read_aggregate, do_aggregate},
    {"compare", read_compare, do_compare},
    {"chains", read_chains, do_chains},
    {"call_tree", read_call_tree, do_call_tree},
    {0},
};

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
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)i), "IyKK|I", &output->format,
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

static PyObject *run_command(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name;
    PyObject *source, *options, *outputs;
    request r = {0};
    if (!PyArg_ParseTuple(args, "sOO&O!O!", &name, &source, to_filter, &r.filter, &PyTuple_Type,
                          &options, &PyTuple_Type, &outputs))
        return NULL;
    const command *chosen = commands;
    while (chosen->name && strcmp(chosen->name, name) != 0)
        chosen++;
    if (!chosen->name)
        return PyErr_Format(PyExc_ValueError, "no command is named %s", name);

    call *c = open_outputs(outputs, &r) && chosen->read_options(options, &r)
                  ? run_job(source, chosen->action, &r)
                  : NULL;
    PyObject *result = c ? make_result(&r) : NULL;
    call_release(c);
    for (window *w = r.windows; w < r.windows + MOST_OUTPUTS && w->kept; w++) {
        (void)fclose(w->kept);
        free(w->text);
    }
    comparison_free(&r.comparison);
    return result;
}

PyMethodDef command_functions[] = {
    {"run_command", run_command, METH_VARARGS,
     "Its figures, and for each output the text kept, all its lines and its bytes."},
    {0},
};
