/*
 * stream.c - Arrow's C stream interface, over a running reader or a list of batches.
 *
 * Consumers call back from their own threads, even after the interpreter has
 * ended, so the callbacks use no Python object.
 */
#include "native.h"

#include <pthread.h>
#include <unistd.h>

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

#define CAPSULE_NAME "arrow_array_stream"

/* A feed has one stream at a time. DuckDB exports once for the schema and again for the data,
 * so a stream that is released after giving only its schema makes way for another. */
struct feed {
    atomic_size_t owners;
    atomic_bool exported;
    call *call;
    pid_t process;
    pthread_mutex_t lock; /* for first */
    shared_piece *first;
};

typedef struct {
    feed *feed; /* NULL for a stored list */
    bool gave_schema, took_feed;
    bool ended;
    pfw_error err;
    size_t next, count;
    shared_piece *stored[];
} stream;

/* ---- Feeds ---- */

feed *feed_new(call *c)
{
    feed *f = calloc(1, sizeof *f);
    if (!f || pthread_mutex_init(&f->lock, NULL) != 0) {
        free(f);
        PyErr_NoMemory();
        return NULL;
    }
    atomic_init(&f->owners, 1);
    atomic_init(&f->exported, false);
    f->call = call_retain(c);
    f->process = getpid();
    return f;
}

void feed_release(feed *f)
{
    if (!f || atomic_fetch_sub(&f->owners, 1) != 1)
        return;
    call_release(f->call);
    piece_release(f->first);
    pthread_mutex_destroy(&f->lock);
    free(f);
}

static pfw_status wait_for_batch(feed *f, pfw_piece **batch, pfw_error *err)
{
    pfw_status status;
    do
        status = call_next(f->call, batch, NULL, err);
    while (status == PFW_ETIMEOUT);
    if (!*batch)
        report_messages_later(f->call);
    return status;
}

/* The first batch is kept, since it has the schema. */
static pfw_status first_batch(feed *f, pfw_piece **batch, pfw_error *err)
{
    pfw_status status = PFW_OK;

    if (f->process != getpid())
        return set_error(err, PFW_EINVAL, "an Arrow stream cannot be used after a fork");
    pthread_mutex_lock(&f->lock);
    if (!f->first) {
        status = wait_for_batch(f, batch, err);
        if (*batch && !(f->first = piece_share(*batch)))
            status = set_error(err, PFW_ENOMEM, "out of memory");
    }
    *batch = f->first ? f->first->piece : NULL;
    pthread_mutex_unlock(&f->lock);
    return status;
}

/* ---- Callbacks ---- */

static int errno_of(pfw_status status)
{
    switch (status) {
    case PFW_OK:
        return 0;
    case PFW_ENOMEM:
        return ENOMEM;
    case PFW_EINVAL:
    case PFW_EQUERY:
        return EINVAL;
    default:
        return EIO;
    }
}

static void release_empty_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *out)
{
    stream *s = self->private_data;
    pfw_piece *batch = s->count ? s->stored[0]->piece : NULL;

    s->gave_schema = true;
    pfw_status status = s->feed ? first_batch(s->feed, &batch, &s->err) : PFW_OK;
    if (status == PFW_OK && batch)
        status = pfw_piece_export(batch, out, NULL, &s->err);
    else if (status == PFW_OK)
        *out = (struct ArrowSchema){.format = "+s", .name = "", .release = release_empty_schema};
    return errno_of(status);
}

static pfw_status next_from_feed(stream *s, struct ArrowArray *out)
{
    pfw_piece *batch = NULL;
    pfw_status status;

    if (s->took_feed) {
        status = wait_for_batch(s->feed, &batch, &s->err);
        s->ended = status == PFW_OK && !batch;
        if (batch)
            status = pfw_piece_export(batch, NULL, out, &s->err);
        pfw_piece_free(batch);
        return status;
    }
    status = first_batch(s->feed, &batch, &s->err);
    if (status != PFW_OK || !batch)
        return status;
    s->took_feed = true;
    return pfw_piece_export(batch, NULL, out, &s->err);
}

static int get_next(struct ArrowArrayStream *self, struct ArrowArray *out)
{
    stream *s = self->private_data;

    out->release = NULL;
    if (s->feed && !s->ended)
        return errno_of(next_from_feed(s, out));
    if (s->next == s->count)
        return 0;
    return errno_of(pfw_piece_export(s->stored[s->next++]->piece, NULL, out, &s->err));
}

static const char *get_last_error(struct ArrowArrayStream *self)
{
    const stream *s = self->private_data;
    return s->err.message[0] ? s->err.message : NULL;
}

static void free_stream(stream *s)
{
    if (s->took_feed)
        call_stop(s->feed->call);
    else if (s->feed && s->gave_schema)
        atomic_store(&s->feed->exported, false);
    feed_release(s->feed);
    for (size_t i = 0; i < s->count; i++)
        piece_release(s->stored[i]);
    free(s);
}

static void release(struct ArrowArrayStream *self)
{
    free_stream(self->private_data);
    self->release = NULL;
}

/* ---- Capsules ---- */

static void free_capsule(PyObject *capsule)
{
    struct ArrowArrayStream *self = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (self->release)
        self->release(self);
    free(self);
}

/* Takes s over, even if it fails. */
static PyObject *to_capsule(stream *s)
{
    struct ArrowArrayStream *self = malloc(sizeof *self);
    PyObject *capsule = self ? PyCapsule_New(self, CAPSULE_NAME, free_capsule) : PyErr_NoMemory();
    if (!self || !capsule) {
        free(self);
        free_stream(s);
        return NULL;
    }
    *self = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, s};
    return capsule;
}

PyObject *feed_export(feed *f)
{
    stream *s = calloc(1, sizeof *s);
    if (!s)
        return PyErr_NoMemory();
    if (atomic_exchange(&f->exported, true)) {
        pfw_error err;
        free(s);
        set_error(&err, PFW_EINVAL,
                  "this Arrow stream was already exported; ask the reader for a new one");
        return raise_error(&err);
    }
    atomic_fetch_add(&f->owners, 1);
    s->feed = f;
    return to_capsule(s);
}

static PyObject *export_stream(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *batches;
    if (!PyArg_ParseTuple(args, "O!", &PyList_Type, &batches))
        return NULL;
    Py_ssize_t count = PyList_Size(batches);
    stream *s = calloc(1, sizeof *s + (size_t)count * sizeof(shared_piece *));
    if (!s)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *batch = PyList_GetItem(batches, i);
        if (!Py_IS_TYPE(batch, piece_type)) {
            free_stream(s);
            return PyErr_Format(PyExc_TypeError, "expected a Piece, not %R", batch);
        }
        s->stored[s->count++] = piece_retain(piece_of(batch));
    }
    return to_capsule(s);
}

PyMethodDef stream_functions[] = {
    {"export_stream", export_stream, METH_VARARGS, "A stream capsule over batches of one schema."},
    {0},
};
