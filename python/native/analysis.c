/* analysis.c - aggregations and comparisons as tables, and their options. */
#include "native.h"

int to_aggregate_options(PyObject *tuple, void *options)
{
    pfw_aggregate_options *o = options;
    *o = PFW_INIT(pfw_aggregate_options);
    return PyArg_ParseTuple(tuple, "IzzzzzdzzzII:options", &o->rebuild, &o->by, &o->group_keys,
                            &o->interval, &o->metrics, &o->percentiles, &o->relative_accuracy,
                            &o->having, &o->boundaries, &o->event_format, &o->all_args,
                            &o->no_parents);
}

static const char *unless_empty(const char *path)
{
    return *path ? path : NULL;
}

int to_comparison(PyObject *tuple, void *out)
{
    PyObject *baselines, *variants, *threshold;
    comparison *c = out;
    pfw_compare_options *o = &c->options;
    *o = PFW_INIT(pfw_compare_options);
    if (!PyArg_ParseTuple(tuple, "IOOyzzzOyy:options", &o->rebuild, &baselines, &variants,
                          &o->config, &o->group_by, &o->metrics, &o->interval, &threshold,
                          &o->baseline_index_dir, &o->variant_index_dir) ||
        (threshold != Py_None && !PyArg_Parse(threshold, "d", &c->threshold)) ||
        read_paths(baselines, &c->baselines) < 0 || read_paths(variants, &c->variants) < 0)
        return 0;
    o->threshold = threshold == Py_None ? NULL : &c->threshold;
    o->baselines = c->baselines.items;
    o->baseline_count = c->baselines.count;
    o->variants = c->variants.items;
    o->variant_count = c->variants.count;
    o->baseline_index_dir = unless_empty(o->baseline_index_dir);
    o->variant_index_dir = unless_empty(o->variant_index_dir);
    o->config = unless_empty(o->config);
    return 1;
}

void comparison_free(comparison *c)
{
    free(c->baselines.items);
    free(c->variants.items);
}

typedef struct {
    pfw_filter filter;
    pfw_aggregate_options aggregate;
    comparison comparison;
    pfw_table *table;
} request;

static pfw_status do_aggregate(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    return pfw_aggregate_table(*trace, &r->filter, &r->aggregate, &r->table, err);
}

static PyObject *aggregate(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = {0};
    if (!PyArg_ParseTuple(args, "OO&O&", &source, to_filter, &r.filter, to_aggregate_options,
                          &r.aggregate))
        return NULL;
    return run_for_table(source, do_aggregate, &r, &r.table);
}

static pfw_status do_compare(call *c, pfw_trace **Py_UNUSED(trace), void *user, pfw_error *err)
{
    request *r = user;
    return pfw_compare_table(call_options(c), &r->filter, &r->comparison.options, &r->table, err);
}

static PyObject *compare_rows(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source, *result = NULL;
    request r = {0};
    if (PyArg_ParseTuple(args, "OO&O&", &source, to_filter, &r.filter, to_comparison,
                         &r.comparison))
        result = run_for_table(source, do_compare, &r, &r.table);
    comparison_free(&r.comparison);
    return result;
}

PyMethodDef analysis_functions[] = {
    {"aggregate", aggregate, METH_VARARGS, "A table with a row for each key."},
    {"compare_rows", compare_rows, METH_VARARGS, "A comparison as a table."},
    {0},
};
