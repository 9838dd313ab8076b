/* chains.c - a trace set's events for the caller, and the chains in the caller's own. */
#include "native.h"

#include <pfw/chains.h>

typedef struct {
    pfw_filter filter;
    pfw_output output;
} request;

static pfw_status do_sequence(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    return pfw_chain_sequence(*trace, &r->filter, &r->output, err);
}

static PyObject *chain_events(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r;
    if (!PyArg_ParseTuple(args, "OO&", &source, to_filter, &r.filter))
        return NULL;
    return run_for_text(source, do_sequence, &r, &r.output, PFW_FORMAT_NDJSON);
}

/* There is room for every chain, since none overlap. */
typedef struct {
    size_t (*places)[2];
    size_t count;
} found_chains;

static void note_chain(void *user, size_t first, size_t last)
{
    found_chains *found = user;
    found->places[found->count][0] = first;
    found->places[found->count++][1] = last;
}

static PyObject *match_all(const pfw_chains_options *options, const pfw_chain_event *events,
                           size_t count, found_chains *found)
{
    pfw_error err;
    PyThreadState *state = PyEval_SaveThread();
    pfw_status status = pfw_chain_match(options, events, count, note_chain, found, &err);
    PyEval_RestoreThread(state);
    if (status != PFW_OK)
        return raise_error(&err);
    PyObject *list = PyList_New((Py_ssize_t)found->count);
    for (size_t i = 0; list && i < found->count; i++) {
        PyObject *pair =
            Py_BuildValue("nn", (Py_ssize_t)found->places[i][0], (Py_ssize_t)found->places[i][1]);
        if (!pair || PyList_SetItem(list, (Py_ssize_t)i, pair) < 0)
            Py_CLEAR(list);
    }
    return list;
}

/* Each of `terms` is bytes: a sign, and then a name. */
static PyObject *match_events(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *terms, *result = NULL;
    pfw_chains_options options = PFW_INIT(pfw_chains_options);
    if (!PyArg_ParseTuple(args, "sIO!", &options.pattern, &options.no_exclusive_wildcard,
                          &PyTuple_Type, &terms))
        return NULL;
    size_t count = (size_t)PyTuple_Size(terms), done = 0;
    pfw_chain_event *events = calloc(count + 1, sizeof *events);
    found_chains found = {.places = calloc(count + 1, sizeof *found.places)};
    for (; events && found.places && done < count; done++) {
        char *text;
        Py_ssize_t size;
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(terms, (Py_ssize_t)done), &text, &size) < 0)
            break;
        events[done] = (pfw_chain_event){text + (size > 0), (size_t)size - (size > 0), *text};
    }
    if (!events || !found.places)
        PyErr_NoMemory();
    else if (done == count)
        result = match_all(&options, events, count, &found);
    free(events);
    free(found.places);
    return result;
}

PyMethodDef chain_functions[] = {
    {"chain_events", chain_events, METH_VARARGS, "A trace set's begins and ends, as NDJSON."},
    {"match_events", match_events, METH_VARARGS, "The first and last place of each chain."},
    {0},
};
