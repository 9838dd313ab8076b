/* timeline.c - Timeline: what the viewer draws. */
#include "native.h"

#include <pfw/internal/timeline.h>

typedef struct {
    PyObject base;
    pfw_timeline *timeline;
    PyObject *all; /* of a selection, which needs it */
} timeline_object;

typedef struct {
    timeline_object *made;
    pfw_filter filter;
    operation_options options;
} opening;

static pfw_status do_open(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    opening *o = user;
    const timeline_object *all = (timeline_object *)o->made->all;
    if (!*trace)
        return set_error(err, PFW_EINVAL, "the list of paths is empty");
    return all ? pfw_timeline_select(all->timeline, *trace, &o->filter, &o->made->timeline, err)
               : pfw_timeline_open(*trace, &o->filter, &o->options.as.diagnosis, &o->made->timeline,
                                   err);
}

static PyObject *open_timeline(PyTypeObject *type, PyObject *source, PyObject *all, opening *o)
{
    if (!(o->made = (timeline_object *)PyType_GenericAlloc(type, 0)))
        return NULL;
    o->made->all = Py_XNewRef(all);
    call *c = run_job(source, do_open, o);
    if (!c) {
        Py_DECREF(&o->made->base);
        return NULL;
    }
    call_release(c);
    return &o->made->base;
}

static PyObject *timeline_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *source, *options, *result = NULL;
    opening o = {0};
    if (PyArg_ParseTuple(args, "OO&O", &source, to_filter, &o.filter, &options) &&
        read_options(options, &o.options))
        result = open_timeline(type, source, NULL, &o);
    options_free(&o.options);
    return result;
}

static PyObject *select_spans(PyObject *object, PyObject *args)
{
    PyObject *source, *all = ((timeline_object *)object)->all;
    opening o = {0};
    if (!PyArg_ParseTuple(args, "OO&", &source, to_filter, &o.filter))
        return NULL;
    return open_timeline(Py_TYPE(object), source, all ? all : object, &o);
}

typedef struct {
    const pfw_timeline *timeline;
    pfw_timeline_request request;
    pfw_output output;
} question;

static pfw_status do_tell(call *c, pfw_trace **Py_UNUSED(trace), void *user, pfw_error *err)
{
    question *q = user;
    q->request.cancel = call_options(c)->cancel;
    return pfw_timeline_tell(q->timeline, &q->request, &q->output, err);
}

static PyObject *tell(PyObject *object, PyObject *args)
{
    PyObject *source;
    const char *numbers;
    Py_ssize_t size;
    long long from, to;
    unsigned kind;
    question q = {.timeline = ((timeline_object *)object)->timeline};
    if (!PyArg_ParseTuple(args, "OILLIy#", &source, &kind, &from, &to, &q.request.columns, &numbers,
                          &size))
        return NULL;
    q.request.question = (pfw_timeline_question)kind;
    q.request.from = from;
    q.request.to = to;
    q.request.numbers = (const void *)numbers;
    q.request.count = (size_t)size / sizeof *q.request.numbers;
    return run_for_text(source, do_tell, &q, &q.output, PFW_FORMAT_DEFAULT);
}

static void timeline_dealloc(PyObject *object)
{
    timeline_object *self = (timeline_object *)object;
    pfw_timeline_free(self->timeline);
    Py_XDECREF(self->all);
    free_object(object);
}

static PyMethodDef methods[] = {
    {"select", select_spans, METH_VARARGS,
     "The same lanes with only the spans that a filter selects."},
    {"tell", tell, METH_VARARGS, "Answers a pfw_timeline_request, given a source with no paths."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A job's spans, laid out for drawing."},
    {Py_tp_new, timeline_new},
    {Py_tp_dealloc, timeline_dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec timeline_spec = {
    .name = "pfwkit._native.Timeline",
    .basicsize = sizeof(timeline_object),
    .flags = TYPE_FLAGS,
    .slots = slots,
};
