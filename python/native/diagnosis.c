/* diagnosis.c - the analysis and the diagnosis of a run. */
#include "native.h"

#include <pfw/diagnosis.h>

typedef struct {
    pfw_filter filter;
    pfw_diagnosis_options options;
    int with_findings;
    path_list baseline;
    pfw_output output;
} request;

static pfw_status do_examine(call *c, pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    if (!r->with_findings)
        return pfw_analyze(*trace, &r->filter, &r->options, &r->output, err);
    pfw_trace *baseline = NULL;
    pfw_status status = PFW_OK;
    if (r->baseline.count)
        status =
            pfw_trace_open(r->baseline.items, r->baseline.count, call_options(c), &baseline, err);
    if (status == PFW_OK)
        status = pfw_diagnose(*trace, baseline, &r->filter, &r->options, &r->output, err);
    pfw_trace_close(baseline);
    return status;
}

static PyObject *examine(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source, *baseline, *result = NULL;
    int as_json;
    request r = {.options = PFW_INIT(pfw_diagnosis_options)};
    pfw_diagnosis_options *o = &r.options;
    if (PyArg_ParseTuple(args, "OO&(IIIzzzyzzz)pOp", &source, to_filter, &r.filter, &o->top,
                         &o->buckets, &o->heatmap, &o->sort, &o->preset, &o->view, &o->config,
                         &o->settings, &o->compute, &o->scope, &r.with_findings, &baseline,
                         &as_json) &&
        read_paths(baseline, &r.baseline) == 0) {
        o->config = *o->config ? o->config : NULL;
        result = run_for_text(source, do_examine, &r, &r.output,
                              as_json ? PFW_FORMAT_JSON : PFW_FORMAT_TABLE);
    }
    free(r.baseline.items);
    return result;
}

PyMethodDef diagnosis_functions[] = {
    {"examine", examine, METH_VARARGS, "An analysis or a diagnosis, as text or JSON."},
    {0},
};
