/* tree.c - Tree: a call tree, built or loaded. */
#include "native.h"

#include <pfw/call_tree.h>

typedef struct {
    PyObject base;
    pfw_tree *tree;
} tree_object;

typedef struct {
    pfw_filter filter;
    pfw_tree_options options;
    pfw_tree_write_options writing;
    const char *path;
    pfw_output output;
    pfw_tree *tree;
} request;

static pfw_tree *tree_of(PyObject *self)
{
    return ((tree_object *)self)->tree;
}

static pfw_status do_make(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    return *trace ? pfw_tree_build(*trace, &r->filter, &r->options, &r->tree, err)
                  : pfw_tree_load(r->path, &r->tree, err);
}

/* A source with no paths loads the file at `path`. */
static PyObject *tree_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *source;
    request r = {.options = PFW_INIT(pfw_tree_options)};
    if (!PyArg_ParseTuple(args, "OO&Iy", &source, to_filter, &r.filter, &r.options.no_args,
                          &r.path))
        return NULL;
    call *c = run_job(source, do_make, &r);
    tree_object *self = c ? (tree_object *)PyType_GenericAlloc(type, 0) : NULL;
    call_release(c);
    if (!self) {
        pfw_tree_free(r.tree);
        return NULL;
    }
    self->tree = r.tree;
    return &self->base;
}

static pfw_status do_write(call *Py_UNUSED(c), pfw_trace **Py_UNUSED(trace), void *user,
                           pfw_error *err)
{
    request *r = user;
    r->output.path = *r->path ? r->path : NULL;
    return pfw_tree_write(r->tree, &r->writing, &r->output, err);
}

static PyObject *tree_write(PyObject *self, PyObject *args)
{
    PyObject *source;
    int as_json;
    request r = {.writing = PFW_INIT(pfw_tree_write_options), .tree = tree_of(self)};
    if (!PyArg_ParseTuple(args, "OIIpy", &source, &r.writing.layout, &r.writing.max_depth, &as_json,
                          &r.path))
        return NULL;
    return run_for_text(source, do_write, &r, &r.output,
                        as_json ? PFW_FORMAT_JSON : PFW_FORMAT_DEFAULT);
}

static PyObject *tree_node(PyObject *self, PyObject *args)
{
    unsigned long long id;
    pfw_tree_node n = PFW_INIT(pfw_tree_node);
    if (!PyArg_ParseTuple(args, "K", &id))
        return NULL;
    if (pfw_tree_get_node(tree_of(self), id, &n, NULL) != PFW_OK)
        Py_RETURN_NONE;
    return Py_BuildValue("y#y#IKKKKKLLLLy", n.name, (Py_ssize_t)n.name_size, n.category,
                         (Py_ssize_t)n.category_size, n.level, n.thread, n.parent_id,
                         n.first_child_id, n.next_sibling_id, n.num_children, n.start_ns,
                         n.duration_ns, n.self_ns, n.bytes, n.args_json);
}

static PyObject *tree_thread(PyObject *self, PyObject *args)
{
    unsigned long long index;
    pfw_tree_thread t = PFW_INIT(pfw_tree_thread);
    if (!PyArg_ParseTuple(args, "K", &index))
        return NULL;
    if (pfw_tree_get_thread(tree_of(self), index, &t, NULL) != PFW_OK)
        Py_RETURN_NONE;
    return Py_BuildValue("yyyKK", t.host, t.pid_json, t.tid_json, t.first_id, t.nodes);
}

static void tree_dealloc(PyObject *self)
{
    pfw_tree_free(tree_of(self));
    free_object(self);
}

static PyObject *tree_losses(PyObject *self, PyObject *Py_UNUSED(args))
{
    return PyUnicode_FromString(pfw_tree_losses(tree_of(self)));
}

static PyMethodDef methods[] = {
    {"losses", tree_losses, METH_NOARGS, "What its traces had lost."},
    {"write", tree_write, METH_VARARGS, "Write a layout to a path, or return it if that is empty."},
    {"node", tree_node, METH_VARARGS, "The fields of a node, or None."},
    {"thread", tree_thread, METH_VARARGS, "The fields of a thread, or None."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A call tree."},
    {Py_tp_new, tree_new},
    {Py_tp_dealloc, tree_dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec tree_spec = {
    .name = "pfwkit._native.Tree",
    .basicsize = sizeof(tree_object),
    .flags = TYPE_FLAGS,
    .slots = slots,
};
