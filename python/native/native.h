/* native.h - what the files of pfwkit._native share. The package checks arguments first. */
#ifndef PFW_NATIVE_H
#define PFW_NATIVE_H

/* The wheel must run on 3.11, whichever headers built it. Those of 3.13 lack these two names,
 * without which older versions refuse "#" in a format. */
#define PyArg_ParseTuple _PyArg_ParseTuple_SizeT
#define Py_BuildValue _Py_BuildValue_SizeT

#include <Python.h>

/* Those of 3.12 take no reference here, since the objects are immortal there. */
#undef Py_RETURN_NONE
#undef Py_RETURN_NOTIMPLEMENTED
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#define Py_RETURN_NOTIMPLEMENTED return Py_NewRef(Py_NotImplemented)

#include <errno.h>
#include <pfw/internal/members.h>
#include <pfw/internal/operations.h>
#include <pfw/internal/outputs.h>
#include <pfw/internal/parts.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"

#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)

/* ---- module.c ---- */

extern PyTypeObject *piece_type, *record_type, *table_type;

/* The last step of every tp_dealloc. */
void free_object(PyObject *self);

/* ---- errors.c ---- */

int errors_setup(void);

/* Raises the exception that fits err, and returns NULL. */
PyObject *raise_error(const pfw_error *err);

/* Turns the call's waiting messages into warnings. Returns -1 if one raised. */
int report_messages(call *c);

/* Has the main thread do that soon. Needs no GIL. */
void report_messages_later(call *c);

/* The _messages.Observer of this thread's calls, or None; NULL with an exception. */
PyObject *current_observer(void);

/* ---- jobs.c ---- */

/* An "O&" converter from a _source.Filter to a pfw_filter, which borrows its strings. */
int to_filter(PyObject *tuple, void *filter);

typedef struct {
    const char **items;
    size_t count;
} path_list;

/* Borrows from a tuple of bytes. The caller frees list->items, also after a failure. */
int read_paths(PyObject *tuple, path_list *list);

/* Work on a trace, done without the GIL. It may take *trace over and leave NULL. */
typedef pfw_status (*job_action)(call *c, pfw_trace **trace, void *user, pfw_error *err);

/* Opens a _source.Source, unless it has no paths, and runs action; Ctrl-C cancels both. Returns the
 * call, which the caller releases, or NULL with an exception. */
call *run_job(PyObject *source, job_action action, void *user);

/* The same, but sets up *output first, and returns the bytes that action wrote to it. */
PyObject *run_for_text(PyObject *source, job_action action, void *user, pfw_output *output,
                       pfw_format format);

/* The same, but returns the table that action left in *table. */
PyObject *run_for_table(PyObject *source, job_action action, void *user, pfw_table **table);

/* ---- index.c, reshape.c, chains.c ---- */

extern PyMethodDef index_functions[], reshape_functions[], chain_functions[];

/* ---- options.c ---- */

extern PyMethodDef option_functions[];

typedef struct {
    const pfw_operation *operation;
    pfw_any_options as;
} operation_options;

/* Fills zeroed options from an _options.Encoded, whose strings they borrow. False with an
 * exception. Free them in either case. */
bool read_options(PyObject *tuple, operation_options *options);
void options_free(operation_options *options);

/* ---- parts.c ---- */

extern PyMethodDef part_functions[], output_functions[];

/* A converter, from bytes to a pfw_readership. */
int to_readership(PyObject *bytes, void *readership);

/* ---- commands.c ---- */

extern PyMethodDef command_functions[];

/* ---- table.c, timeline.c ---- */

extern PyType_Spec table_spec, timeline_spec;

PyObject *table_wrap(pfw_table *table); /* frees the table if it fails */

/* ---- piece.c ---- */

/* A piece with a count of owners, which need no GIL. */
typedef struct {
    atomic_size_t owners;
    pfw_piece *piece;
} shared_piece;

shared_piece *piece_share(pfw_piece *piece); /* frees the piece if it fails */
shared_piece *piece_retain(shared_piece *shared);
void piece_release(shared_piece *shared); /* accepts NULL */

extern PyType_Spec piece_spec;

PyObject *piece_wrap(pfw_piece *piece); /* frees the piece if it fails */
shared_piece *piece_of(PyObject *self); /* borrowed */

/* ---- rows.c ---- */

/* The rows of a batch, as a list of dicts. names lists a key for each column. */
PyObject *batch_rows(pfw_piece *batch, PyObject *names);

/* ---- stream.c ---- */

/* What one or more Arrow streams are made from. */
typedef struct feed feed;

feed *feed_new(call *c);    /* NULL with an exception */
void feed_release(feed *f); /* accepts NULL; needs no GIL */

/* An "arrow_array_stream" capsule. It fails once another has taken a batch. */
PyObject *feed_export(feed *f);

extern PyMethodDef stream_functions[];

/* ---- record.c ---- */

extern PyType_Spec record_spec;

int record_setup(void);

/* A JsonDictValue over the text of an object, which owner keeps alive. */
PyObject *record_new(PyObject *owner, const char *text, size_t size);

/* ---- reader.c, ipc.c, tree.c ---- */

extern PyType_Spec reader_spec, ipc_spec, tree_spec;

#endif
