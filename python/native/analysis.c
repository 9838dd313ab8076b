/* analysis.c - statistics, aggregation and comparison. Options come as the package's named tuples.
 */
#include "native.h"

typedef struct {
    pfw_filter filter;
    pfw_stats_options stats;
    pfw_aggregate_options aggregate;
    pfw_compare_options compare;
    path_list baselines, variants;
    pfw_output output;
    pfw_table *table;
} request;

static pfw_status do_info(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    pfw_info_options options = PFW_INIT(pfw_info_options);
    options.detailed = true;
    return pfw_info(*trace, &options, user, err);
}

static PyObject *info(PyObject *Py_UNUSED(module), PyObject *source)
{
    pfw_output output;
    return run_for_text(source, do_info, &output, &output, PFW_FORMAT_JSON);
}

static pfw_status do_stats(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    return pfw_stats(*trace, NULL, &r->stats, &r->output, err);
}

static PyObject *stats(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    unsigned long long top;
    request r = {.stats = PFW_INIT(pfw_stats_options)};
    if (!PyArg_ParseTuple(args, "OsK", &source, &r.stats.report, &top))
        return NULL;
    r.stats.top = top;
    r.stats.merge = true;
    r.stats.sort = "count";
    return run_for_text(source, do_stats, &r, &r.output, PFW_FORMAT_JSON);
}

static pfw_status do_aggregate(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    return pfw_aggregate_table(*trace, &r->filter, &r->aggregate, &r->table, err);
}

int to_aggregate_options(PyObject *tuple, void *options)
{
    pfw_aggregate_options *o = options;
    *o = PFW_INIT(pfw_aggregate_options);
    return PyArg_ParseTuple(tuple, "Izzzzzdzz:options", &o->rebuild, &o->by, &o->group_keys,
                            &o->interval, &o->metrics, &o->percentiles, &o->relative_accuracy,
                            &o->having, &o->boundaries);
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
    if (r->output.write)
        return pfw_compare(call_options(c), &r->filter, &r->compare, &r->output, NULL, err);
    return pfw_compare_table(call_options(c), &r->filter, &r->compare, &r->table, err);
}

static const char *unless_empty(const char *path)
{
    return *path ? path : NULL;
}

/* Without as_json it gives the rows. */
static PyObject *compare(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source, *baselines, *variants, *threshold, *result = NULL;
    double percent = 0;
    int as_json = -1;
    request r = {.compare = PFW_INIT(pfw_compare_options)};
    pfw_compare_options *o = &r.compare;
    if (PyArg_ParseTuple(args, "OO&(IOOyyyzzO)|p", &source, to_filter, &r.filter, &o->rebuild,
                         &baselines, &variants, &o->baseline_index_dir, &o->variant_index_dir,
                         &o->config, &o->group_by, &o->interval, &threshold, &as_json) &&
        (threshold == Py_None || PyArg_Parse(threshold, "d", &percent)) &&
        read_paths(baselines, &r.baselines) == 0 && read_paths(variants, &r.variants) == 0) {
        o->threshold = threshold == Py_None ? NULL : &percent;
        o->baselines = r.baselines.items;
        o->baseline_count = r.baselines.count;
        o->variants = r.variants.items;
        o->variant_count = r.variants.count;
        o->baseline_index_dir = unless_empty(o->baseline_index_dir);
        o->variant_index_dir = unless_empty(o->variant_index_dir);
        o->config = unless_empty(o->config);
        result = as_json < 0 ? run_for_table(source, do_compare, &r, &r.table)
                             : run_for_text(source, do_compare, &r, &r.output,
                                            as_json ? PFW_FORMAT_JSON : PFW_FORMAT_TABLE);
    }
    free(r.baselines.items);
    free(r.variants.items);
    return result;
}

PyMethodDef analysis_functions[] = {
    {"info", info, METH_O, "The sizes and contents of each file, as JSON."},
    {"stats", stats, METH_VARARGS, "A report on all files, ranked by count, as JSON."},
    {"aggregate", aggregate, METH_VARARGS, "A table with a row for each key."},
    {"compare", compare, METH_VARARGS, "A comparison as text or JSON."},
    {"compare_rows", compare, METH_VARARGS, "A comparison as a table."},
    {0},
};
