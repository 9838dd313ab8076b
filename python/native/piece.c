/* piece.c - Piece: text with the buffer protocol, or a batch with Arrow's capsule protocol. */
#include "native.h"

typedef struct {
    PyObject base;
    shared_piece *shared;
} piece_object;

shared_piece *piece_share(pfw_piece *piece)
{
    shared_piece *shared = malloc(sizeof *shared);
    if (!shared) {
        pfw_piece_free(piece);
        return NULL;
    }
    atomic_init(&shared->owners, 1);
    shared->piece = piece;
    return shared;
}

shared_piece *piece_retain(shared_piece *shared)
{
    atomic_fetch_add(&shared->owners, 1);
    return shared;
}

void piece_release(shared_piece *shared)
{
    if (shared && atomic_fetch_sub(&shared->owners, 1) == 1) {
        pfw_piece_free(shared->piece);
        free(shared);
    }
}

PyObject *piece_wrap(pfw_piece *piece)
{
    piece_object *self = PyObject_New(piece_object, piece_type);
    if (!self) {
        pfw_piece_free(piece);
        return NULL;
    }
    self->shared = piece_share(piece);
    if (!self->shared) {
        Py_DECREF(&self->base);
        return PyErr_NoMemory();
    }
    return &self->base;
}

shared_piece *piece_of(PyObject *self)
{
    return ((piece_object *)self)->shared;
}

static void piece_dealloc(PyObject *self)
{
    piece_release(piece_of(self));
    free_object(self);
}

/* ---- Text ---- */

static int get_buffer(PyObject *self, Py_buffer *view, int flags)
{
    size_t size;
    const char *text = pfw_piece_text(piece_of(self)->piece, &size);
    if (!text) {
        view->obj = NULL;
        PyErr_SetString(PyExc_BufferError, "an Arrow batch has no text");
        return -1;
    }
    return PyBuffer_FillInfo(view, self, (void *)text, (Py_ssize_t)size, 1, flags);
}

static PyObject *count_lines(PyObject *self, PyObject *Py_UNUSED(args))
{
    size_t size, lines = 0;
    const char *text = pfw_piece_text(piece_of(self)->piece, &size);
    for (size_t at = 0; text && at < size; lines++) {
        const char *newline = memchr(text + at, '\n', size - at);
        at = newline ? (size_t)(newline - text) + 1 : size;
    }
    return PyLong_FromSize_t(lines);
}

/* ---- Batches ---- */

static void free_schema(PyObject *capsule)
{
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, "arrow_schema");
    if (schema->release)
        schema->release(schema);
    free(schema);
}

static void free_array(PyObject *capsule)
{
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, "arrow_array");
    if (array->release)
        array->release(array);
    free(array);
}

/* A capsule around size zeroed bytes. */
static PyObject *new_capsule(size_t size, const char *name, PyCapsule_Destructor destroy)
{
    void *content = calloc(1, size);
    if (!content)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(content, name, destroy);
    if (!capsule)
        free(content);
    return capsule;
}

static PyObject *export_schema(PyObject *self, PyObject *Py_UNUSED(args))
{
    pfw_error err;
    PyObject *capsule = new_capsule(sizeof(struct ArrowSchema), "arrow_schema", free_schema);
    if (capsule && pfw_piece_export(piece_of(self)->piece,
                                    PyCapsule_GetPointer(capsule, "arrow_schema"), NULL, &err)) {
        Py_DECREF(capsule);
        return raise_error(&err);
    }
    return capsule;
}

static PyObject *export_array(PyObject *self, PyObject *Py_UNUSED(args))
{
    pfw_error err;
    PyObject *capsule = new_capsule(sizeof(struct ArrowArray), "arrow_array", free_array);
    if (capsule && pfw_piece_export(piece_of(self)->piece, NULL,
                                    PyCapsule_GetPointer(capsule, "arrow_array"), &err)) {
        Py_DECREF(capsule);
        return raise_error(&err);
    }
    return capsule;
}

static PyObject *column_names(PyObject *self, PyObject *Py_UNUSED(args))
{
    struct ArrowSchema schema;
    pfw_error err;
    if (pfw_piece_export(piece_of(self)->piece, &schema, NULL, &err) != PFW_OK)
        return raise_error(&err);
    PyObject *names = PyList_New(schema.n_children);
    for (Py_ssize_t i = 0; names && i < schema.n_children; i++) {
        const char *text = schema.children[i]->name;
        PyObject *name = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
        if (!name || PyList_SetItem(names, i, name) < 0)
            Py_CLEAR(names);
    }
    schema.release(&schema);
    return names;
}

static PyObject *to_rows(PyObject *self, PyObject *Py_UNUSED(args))
{
    PyObject *names = column_names(self, NULL);
    PyObject *rows = names ? batch_rows(piece_of(self)->piece, names) : NULL;
    Py_XDECREF(names);
    return rows;
}

static PyObject *get_num_rows(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromUnsignedLongLong(pfw_piece_rows(piece_of(self)->piece));
}

static PyObject *get_nbytes(PyObject *self, void *Py_UNUSED(closure))
{
    size_t size;
    pfw_piece_text(piece_of(self)->piece, &size);
    return PyLong_FromSize_t(size);
}

static PyMethodDef methods[] = {
    {"count_lines", count_lines, METH_NOARGS, "The number of lines in the text."},
    {"export_schema", export_schema, METH_NOARGS, "A new arrow_schema capsule."},
    {"export_array", export_array, METH_NOARGS, "A new arrow_array capsule."},
    {"column_names", column_names, METH_NOARGS, "The names of the batch's columns."},
    {"to_rows", to_rows, METH_NOARGS, "The batch's rows, as dicts."},
    {0},
};

static PyGetSetDef properties[] = {
    {"num_rows", get_num_rows, NULL, "The rows of the batch.", NULL},
    {"nbytes", get_nbytes, NULL, "The size of the text, or of the batch's buffers.", NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Some text or one Arrow batch. It never changes."},
    {Py_tp_dealloc, piece_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_bf_getbuffer, get_buffer},
    {0},
};

PyType_Spec piece_spec = {
    .name = "pfwkit._native.Piece",
    .basicsize = sizeof(piece_object),
    .flags = TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
