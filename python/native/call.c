/* call.c - the lifetime of calls, across threads, fork and exit. */
#include "call.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct call {
    call *previous, *next;
    atomic_size_t owners;
    volatile int cancel;
    unsigned working; /* threads inside the library */
    pfw_options options;
    pfw_reader *reader;
    pfw_progress progress;
    message *messages, **messages_end;
    char first_failure[768];
};

/* Guards the list and every call in it. It is never held for long. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ended = PTHREAD_COND_INITIALIZER;
static call *calls;
static bool library_used, exiting;

pfw_status set_error(pfw_error *err, pfw_status code, const char *text)
{
    err->code = code;
    err->os_errno = 0;
    snprintf(err->message, sizeof err->message, "%s", text);
    return code;
}

/* ---- Fork and exit ---- */

static void lock_calls(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_calls(void)
{
    pthread_mutex_unlock(&lock);
}

/* RocksDB's static destructors join threads that a forked child does not have.
 * This runs after the interpreter has finished, and before them. */
static void skip_destructors(int status, void *unused)
{
    (void)unused;
    fflush(NULL);
    _exit(status);
}

static void start_child(void)
{
    for (call *c = calls; c; c = c->next)
        c->working = 0;
    pthread_cond_init(&work_ended, NULL);
    if (library_used)
        on_exit(skip_destructors, NULL);
    unlock_calls();
}

int calls_setup(void)
{
    static bool installed; /* an import that failed may be repeated */
    int failure = installed ? 0 : pthread_atfork(lock_calls, unlock_calls, start_child);
    installed = !failure;
    return failure;
}

void calls_stop_all(void)
{
    lock_calls();
    exiting = true;
    for (call *c = calls; c; c = c->next)
        c->cancel = 1;
    for (call *c = calls; c;) {
        if (c->working) {
            pthread_cond_wait(&work_ended, &lock);
            c = calls;
        } else if (c->reader) {
            pfw_reader *reader = c->reader;
            c->reader = NULL;
            c->working++;
            unlock_calls();
            pfw_reader_close(reader);
            call_leave(c);
            lock_calls();
            c = calls;
        } else {
            c = c->next;
        }
    }
    unlock_calls();
}

/* ---- Messages ---- */

static void queue_message(void *user, pfw_severity severity, const char *text)
{
    call *c = user;
    size_t size = strlen(text) + 1;
    message *m = malloc(sizeof *m + size);

    lock_calls();
    if (severity == PFW_ERROR && !c->first_failure[0])
        snprintf(c->first_failure, sizeof c->first_failure, "%s", text);
    if (m) {
        m->next = NULL;
        m->severity = severity;
        memcpy(m->text, text, size);
        *c->messages_end = m;
        c->messages_end = &m->next;
    }
    unlock_calls();
}

message *call_take_message(call *c)
{
    lock_calls();
    message *m = c->messages;
    if (m && !(c->messages = m->next))
        c->messages_end = &c->messages;
    unlock_calls();
    return m;
}

bool call_has_messages(call *c)
{
    lock_calls();
    bool any = c->messages != NULL;
    unlock_calls();
    return any;
}

void call_explain(call *c, pfw_error *err)
{
    lock_calls();
    if (err->code == PFW_EPARTIAL && !strstr(err->message, c->first_failure)) {
        size_t used = strlen(err->message);
        snprintf(err->message + used, sizeof err->message - used, ": %s", c->first_failure);
    }
    unlock_calls();
}

/* ---- Progress ---- */

static void note_progress(void *user, const pfw_progress *progress)
{
    call *c = user;
    lock_calls();
    c->progress = *progress;
    unlock_calls();
}

pfw_progress call_progress(call *c)
{
    lock_calls();
    pfw_progress progress = c->progress;
    unlock_calls();
    return progress;
}

/* ---- Lifetime ---- */

call *call_new(pfw_options *options)
{
    call *c = calloc(1, sizeof *c);
    if (!c)
        return NULL;
    atomic_init(&c->owners, 1);
    c->messages_end = &c->messages;
    options->cancel = &c->cancel;
    options->on_message = queue_message;
    options->on_progress = note_progress;
    options->user = c;
    c->options = *options;

    lock_calls();
    library_used = true;
    c->cancel = exiting;
    c->next = calls;
    if (calls)
        calls->previous = c;
    calls = c;
    unlock_calls();
    return c;
}

const pfw_options *call_options(const call *c)
{
    return &c->options;
}

call *call_retain(call *c)
{
    atomic_fetch_add(&c->owners, 1);
    return c;
}

void call_release(call *c)
{
    if (!c || atomic_fetch_sub(&c->owners, 1) != 1)
        return;
    call_stop(c);

    lock_calls();
    *(c->previous ? &c->previous->next : &calls) = c->next;
    if (c->next)
        c->next->previous = c->previous;
    unlock_calls();

    for (message *m; (m = call_take_message(c));)
        free(m);
    free(c);
}

pfw_status call_enter(call *c, pfw_error *err)
{
    lock_calls();
    bool stopped = c->cancel;
    if (!stopped)
        c->working++;
    unlock_calls();
    return stopped ? set_error(err, PFW_ECANCELED, "the read was stopped") : PFW_OK;
}

void call_leave(call *c)
{
    lock_calls();
    if (--c->working == 0)
        pthread_cond_broadcast(&work_ended);
    unlock_calls();
}

void call_cancel(call *c)
{
    lock_calls();
    c->cancel = 1;
    unlock_calls();
}

void call_stop(call *c)
{
    lock_calls();
    c->cancel = 1;
    while (c->working)
        pthread_cond_wait(&work_ended, &lock);
    pfw_reader *reader = c->reader;
    c->reader = NULL;
    c->working++;
    unlock_calls();

    pfw_reader_close(reader);
    call_leave(c);
}

/* ---- Reading ---- */

void call_set_reader(call *c, pfw_reader *reader)
{
    lock_calls();
    c->reader = reader;
    unlock_calls();
}

pfw_status call_next(call *c, pfw_piece **piece, pfw_summary *summary, pfw_error *err)
{
    *piece = NULL;
    pfw_status status = call_enter(c, err);
    if (status != PFW_OK)
        return status;
    status = pfw_reader_next(c->reader, POLL_MS, piece, err);
    if (status == PFW_OK && !*piece && summary)
        pfw_reader_summary(c->reader, summary);
    call_leave(c);
    if (status == PFW_EPARTIAL)
        call_explain(c, err);
    return status;
}
