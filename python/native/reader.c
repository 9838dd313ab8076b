/* reader.c - Reader: iterates over a trace's pieces, or over what they are cut into. */
#include "native.h"

#include <unistd.h>

/* The same numbers as _source.Cut. */
typedef enum {
    CUT_NONE,      /* whole pieces */
    CUT_RECORDS,   /* a JsonDictValue for each line */
    CUT_LINES,     /* lines without their newlines */
    CUT_RAW_LINES, /* lines with them */
    CUT_BYTES,     /* as much as fits the limit */
    CUT_LINE_BYTES /* the same, but never past a newline */
} cut_kind;

typedef struct {
    PyObject base;
    call *call;
    feed *feed; /* once exported as an Arrow stream */
    int cut;
    Py_ssize_t limit;
    bool ended;
    pfw_summary summary;

    /* Who is fetching a piece. Others wait, so that pieces stay in order. */
    pid_t fetching_process;
    unsigned long fetching_thread;

    PyObject *owner; /* of the text: the Piece for records, else a memoryview of it */
    const char *text;
    size_t at, size;
} reader;

/* ---- Opening and closing ---- */

typedef struct {
    pfw_filter filter;
    pfw_read_options options;
} request;

static pfw_status do_open(call *c, pfw_trace **trace, void *user, pfw_error *err)
{
    const request *r = user;
    pfw_reader *opened;
    pfw_status status = pfw_reader_open(*trace, &r->filter, &r->options, &opened, err);
    *trace = NULL;
    if (status == PFW_OK)
        call_set_reader(c, opened);
    return status;
}

static PyObject *reader_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"source",     "filter",      "mode",      "cut",        "limit",
                            "batch_rows", "flatten",     "normalize", "as_view",    "no_metadata",
                            "columns",    "only_path",   "like",      "more_files", "compact",
                            "places",     "only_schema", NULL};
    PyObject *source, *like = NULL;
    request r = {.options = PFW_INIT(pfw_read_options)};
    pfw_read_options *o = &r.options;
    int cut = CUT_NONE;
    unsigned long long more_files = 0;
    Py_ssize_t limit = PY_SSIZE_T_MAX, places_size = 0;

    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO&I|inIppppzyO!Kpy#p", names, &source,
                                     to_filter, &r.filter, &o->mode, &cut, &limit, &o->batch_rows,
                                     &o->flatten, &o->normalize, &o->as_view, &o->no_metadata,
                                     &o->columns, &o->only_path, piece_type, &like, &more_files,
                                     &o->compact, &o->places, &places_size, &o->only_schema))
        return NULL;
    o->more_files = more_files;
    o->place_count = (size_t)places_size / sizeof *o->places;
    o->like = like ? piece_of(like)->piece : NULL;
    if (limit <= 0 || (cut == CUT_RECORDS && o->mode != PFW_READ_RECORDS) ||
        (cut != CUT_NONE && o->mode >= PFW_READ_ARROW))
        return PyErr_Format(PyExc_ValueError, "the mode, the cut and the limit do not agree");

    reader *self = (reader *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->cut = cut;
    self->limit = limit;
    self->summary = PFW_INIT(pfw_summary);
    self->call = run_job(source, do_open, &r);
    if (!self->call) {
        Py_DECREF(&self->base);
        return NULL;
    }
    return &self->base;
}

static void reader_dealloc(PyObject *object)
{
    reader *self = (reader *)object;
    PyThreadState *state = PyEval_SaveThread();
    feed_release(self->feed);
    call_release(self->call);
    PyEval_RestoreThread(state);
    Py_XDECREF(self->owner);
    free_object(object);
}

static void stop(reader *self)
{
    self->ended = true;
    self->at = self->size = 0;
    Py_CLEAR(self->owner);
    PyThreadState *state = PyEval_SaveThread();
    call_stop(self->call);
    PyEval_RestoreThread(state);
}

static PyObject *reader_close(PyObject *self, PyObject *Py_UNUSED(args))
{
    stop((reader *)self);
    Py_RETURN_NONE;
}

/* ---- Fetching pieces ---- */

/* NULL without an exception is the end. After Ctrl-C the read can go on. */
static PyObject *wait_for_piece(reader *self)
{
    pfw_piece *piece;
    pfw_error err;
    pfw_status status;

    do {
        if (PyErr_CheckSignals() < 0 || report_messages(self->call) < 0)
            return NULL;
        PyThreadState *state = PyEval_SaveThread();
        status = call_next(self->call, &piece, &self->summary, &err);
        PyEval_RestoreThread(state);
    } while (status == PFW_ETIMEOUT);

    if (self->ended) { /* closed meanwhile */
        pfw_piece_free(piece);
        return NULL;
    }
    if (piece)
        return piece_wrap(piece);
    if (report_messages(self->call) < 0)
        return NULL;
    stop(self);
    return status == PFW_OK ? NULL : raise_error(&err);
}

/* Makes piece the text to cut, and takes the reference over. */
static int hold(reader *self, PyObject *piece)
{
    PyObject *owner = self->cut == CUT_RECORDS ? Py_NewRef(piece) : PyMemoryView_FromObject(piece);
    if (owner) {
        PyObject *old = self->owner;
        self->owner = owner;
        self->text = pfw_piece_text(piece_of(piece)->piece, &self->size);
        self->at = 0;
        Py_XDECREF(old);
    }
    Py_DECREF(piece);
    return owner ? 0 : -1;
}

static int wait_for_other_thread(const reader *self)
{
    if (self->fetching_thread == PyThread_get_thread_ident()) {
        PyErr_SetString(PyExc_ValueError, "the iterator is already running");
        return -1;
    }
    PyThreadState *state = PyEval_SaveThread();
    usleep(500);
    PyEval_RestoreThread(state);
    return PyErr_CheckSignals();
}

/* ---- Cutting ---- */

/* The size of the first line, with its newline if it has one. */
static size_t line_size(const char *text, size_t size)
{
    const char *newline = memchr(text, '\n', size);
    return newline ? (size_t)(newline - text) + 1 : size;
}

static size_t item_size(const reader *self)
{
    const char *text = self->text + self->at;
    size_t rest = self->size - self->at;
    size_t fits = rest < (size_t)self->limit ? rest : (size_t)self->limit;

    if (self->cut == CUT_BYTES)
        return fits;
    if (self->cut == CUT_LINE_BYTES)
        return line_size(text, fits);
    return line_size(text, rest);
}

static PyObject *cut_item(reader *self)
{
    size_t start = self->at, end = start + item_size(self);

    self->at = end;
    if ((self->cut == CUT_RECORDS || self->cut == CUT_LINES) && self->text[end - 1] == '\n')
        end--;
    if (self->cut == CUT_RECORDS)
        return record_new(self->owner, self->text + start, end - start);

    /* Slicing may collect garbage, and so let another thread replace the owner. */
    PyObject *owner = Py_NewRef(self->owner);
    PyObject *item = PySequence_GetSlice(owner, (Py_ssize_t)start, (Py_ssize_t)end);
    Py_DECREF(owner);
    return item;
}

static PyObject *reader_next(PyObject *object)
{
    reader *self = (reader *)object;

    while (self->at == self->size) {
        if (self->ended)
            return NULL;
        if (self->fetching_process == getpid()) {
            if (wait_for_other_thread(self) < 0)
                return NULL;
            continue;
        }
        self->fetching_process = getpid();
        self->fetching_thread = PyThread_get_thread_ident();
        PyObject *piece = wait_for_piece(self);
        bool held = piece && self->cut != CUT_NONE && hold(self, piece) == 0;
        self->fetching_process = 0;
        if (!held)
            return self->cut == CUT_NONE ? piece : NULL;
    }
    return cut_item(self);
}

/* ---- The rest ---- */

static PyObject *export_stream(PyObject *object, PyObject *Py_UNUSED(args))
{
    reader *self = (reader *)object;
    if (!self->feed && !(self->feed = feed_new(self->call)))
        return NULL;
    return feed_export(self->feed);
}

static PyObject *summary(PyObject *self, PyObject *Py_UNUSED(args))
{
    const pfw_summary *s = &((reader *)self)->summary;
    return Py_BuildValue("{sKsKsK}", "chunks_scanned", (unsigned long long)s->chunks_scanned,
                         "chunks_skipped", (unsigned long long)s->chunks_skipped, "events_scanned",
                         (unsigned long long)s->events_scanned);
}

static PyObject *losses(PyObject *self, PyObject *Py_UNUSED(args))
{
    return PyUnicode_FromString(((reader *)self)->summary.losses);
}

static PyMethodDef methods[] = {
    {"losses", losses, METH_NOARGS, "What the traces had lost, once the end was reached."},
    {"close", reader_close, METH_NOARGS, "Stop reading. What was returned stays valid."},
    {"export_stream", export_stream, METH_NOARGS, "A stream capsule, in place of iterating."},
    {"summary", summary, METH_NOARGS, "What was read, once the end was reached."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A read that runs in the background. Threads may share it."},
    {Py_tp_new, reader_new},
    {Py_tp_dealloc, reader_dealloc},
    {Py_tp_iter, PyObject_SelfIter},
    {Py_tp_iternext, reader_next},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec reader_spec = {
    .name = "pfwkit._native.Reader",
    .basicsize = sizeof(reader),
    .flags = TYPE_FLAGS,
    .slots = slots,
};
