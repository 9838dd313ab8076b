/* options.c - the options that the library declares: their descriptions, and their values. */
#include "native.h"

/* An item is the place of an option in its table, its keyword and its value. */
static bool set_option(operation_options *options, PyObject *item)
{
    unsigned place;
    const char *keyword, *text;
    if (!PyArg_ParseTuple(item, "Isy", &place, &keyword, &text))
        return false;
    const pfw_option *option = options->operation->options;
    for (; place && option->type; place--)
        option++;
    pfw_error err = {PFW_EINVAL, 0, "no such option"};
    if (option->type && pfw_option_set(option, keyword, text, (char *)&options->as + option->offset,
                                       &err) == PFW_OK)
        return true;
    raise_error(&err);
    return false;
}

bool read_options(PyObject *tuple, operation_options *options)
{
    const char *name;
    PyObject *items;
    if (!PyArg_ParseTuple(tuple, "sO!", &name, &PyTuple_Type, &items))
        return false;
    if (!(options->operation = pfw_find_operation(name))) {
        PyErr_Format(PyExc_ValueError, "no operation is named %s", name);
        return false;
    }
    options->as.struct_size = sizeof options->as;
    for (Py_ssize_t i = 0; i < PyTuple_Size(items); i++)
        if (!set_option(options, PyTuple_GetItem(items, i)))
            return false;
    return true;
}

void options_free(operation_options *options)
{
    for (const pfw_option *o = options->operation ? options->operation->options : NULL;
         o && o->type; o++)
        pfw_option_release(o, (char *)&options->as + o->offset);
}

static PyObject *describe_option(const pfw_option *o)
{
    PyObject *choices = PyList_New(0);
    for (const char *const *choice = o->choices; choices && choice && *choice; choice++) {
        PyObject *word = PyUnicode_FromString(*choice);
        if (!word || PyList_Append(choices, word) < 0)
            Py_CLEAR(choices);
        Py_XDECREF(word);
    }
    return choices
               ? Py_BuildValue("sizsNzKKiii", o->name, o->type, o->value, o->help, choices,
                               o->fallback, (unsigned long long)o->min, (unsigned long long)o->max,
                               o->names, o->is_written, o->may_be_empty)
               : NULL;
}

static PyObject *declared_options(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    PyObject *all = PyDict_New();
    for (const pfw_operation *operation = pfw_operations; all && operation->name; operation++) {
        PyObject *list = PyList_New(0);
        for (const pfw_option *option = operation->options; list && option->type; option++) {
            PyObject *item = describe_option(option);
            if (!item || PyList_Append(list, item) < 0)
                Py_CLEAR(list);
            Py_XDECREF(item);
        }
        if (!list || PyDict_SetItemString(all, operation->name, list) < 0)
            Py_CLEAR(all);
        Py_XDECREF(list);
    }
    return all;
}

PyMethodDef option_functions[] = {
    {"declared_options", declared_options, METH_NOARGS, "The options of each operation."},
    {0},
};
