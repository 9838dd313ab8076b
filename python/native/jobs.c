/* jobs.c - runs the library's blocking calls so that Ctrl-C or an observer can stop them. */
#include "native.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    path_list paths;
    pfw_options options;
    unsigned long long fingerprint; /* that the set must have; 0 for any */
    pfw_partial names;              /* for pfw_trace_use_names, unless its data is NULL */
    call *call;
    PyObject *observer; /* or None */
    job_action action;
    void *user;
    sem_t done;
    pfw_status status;
    pfw_error err;
} job;

int to_filter(PyObject *tuple, void *filter)
{
    pfw_filter *f = filter;
    unsigned long long first_line, last_line, start_byte, end_byte;

    *f = PFW_INIT(pfw_filter);
    if (!PyArg_ParseTuple(tuple, "zzKKKKyzzzzzz:filter", &f->query, &f->preset, &first_line,
                          &last_line, &start_byte, &end_byte, &f->recipe, &f->time_range,
                          &f->min_duration, &f->max_duration, &f->at, &f->during, &f->run))
        return 0;
    f->recipe = *f->recipe ? f->recipe : NULL;
    f->first_line = first_line;
    f->last_line = last_line;
    f->start_byte = start_byte;
    f->end_byte = end_byte;
    return 1;
}

int read_paths(PyObject *tuple, path_list *list)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0)
        return -1;
    list->count = (size_t)count;
    list->items = calloc(list->count + 1, sizeof *list->items);
    if (!list->items) {
        PyErr_NoMemory();
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &list->items[i]))
            return -1;
    return 0;
}

/* Borrows the strings of source. The caller frees j->paths.items, also after a failure. */
static int read_source(job *j, PyObject *source)
{
    PyObject *paths;
    unsigned long long memory_budget;
    Py_ssize_t names_size;

    if (!PyArg_ParseTuple(source, "O!yIIKIyKz#I:source", &PyTuple_Type, &paths,
                          &j->options.index_dir, &j->options.threads, &j->options.index_mode,
                          &memory_budget, &j->options.no_recursion, &j->options.pattern,
                          &j->fingerprint, &j->names.data, &names_size, &j->options.with_copies))
        return -1;
    j->names.size = (size_t)names_size;
    if (!j->options.index_dir[0])
        j->options.index_dir = NULL;
    j->options.memory_budget = memory_budget;
    return read_paths(paths, &j->paths);
}

static pfw_status open_trace(job *j, pfw_trace **trace)
{
    pfw_status status = pfw_trace_open(j->paths.items, j->paths.count, &j->options, trace, &j->err);
    if (status != PFW_OK)
        return status;
    if (j->fingerprint && j->fingerprint != pfw_trace_fingerprint(*trace))
        return set_error(
            &j->err, PFW_EIO,
            "the traces are not those for which this work was planned: a file was "
            "changed, added or removed, or this worker sees other files or has another "
            "release of pfwkit; start again");
    return j->names.data ? pfw_trace_use_names(*trace, j->names, &j->err) : PFW_OK;
}

static void *work(void *argument)
{
    job *j = argument;

    j->status = call_enter(j->call, &j->err);
    if (j->status == PFW_OK) {
        pfw_trace *trace = NULL;
        if (j->paths.count)
            j->status = open_trace(j, &trace);
        if (j->status == PFW_OK)
            j->status = j->action(j->call, &trace, j->user, &j->err);
        pfw_trace_close(trace);
        call_leave(j->call);
    }
    sem_post(&j->done);
    return NULL;
}

static bool ends_soon(job *j)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += POLL_MS * 1000000L;
    deadline.tv_sec += deadline.tv_nsec / 1000000000L;
    deadline.tv_nsec %= 1000000000L;

    PyThreadState *state = PyEval_SaveThread();
    bool ended = sem_timedwait(&j->done, &deadline) == 0;
    PyEval_RestoreThread(state);
    return ended;
}

/* Returns -1 if a signal handler or the observer raised. */
static int look_up(job *j)
{
    if (PyErr_CheckSignals() < 0)
        return -1;
    if (j->observer == Py_None)
        return 0;
    pfw_progress p = call_progress(j->call);
    PyObject *result =
        PyObject_CallMethod(j->observer, "progress", "KK", (unsigned long long)p.bytes_done,
                            (unsigned long long)p.bytes_total);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* Returns what look_up does. Only the main thread runs signal handlers, so any other hands
 * the work to a new thread only if it has an observer. */
static int run(job *j)
{
    pthread_t worker;
    int result = 0;
    bool is_watched = j->observer != Py_None || syscall(SYS_gettid) == getpid();

    if (j->observer != Py_None && look_up(j) < 0)
        return -1;
    if (!is_watched || pthread_create(&worker, NULL, work, j) != 0) {
        PyThreadState *state = PyEval_SaveThread();
        work(j);
        PyEval_RestoreThread(state);
        return 0;
    }
    while (result == 0 && !ends_soon(j))
        result = look_up(j);
    if (result < 0)
        call_cancel(j->call);
    PyThreadState *state = PyEval_SaveThread();
    pthread_join(worker, NULL);
    PyEval_RestoreThread(state);
    return result;
}

static int run_and_report(job *j)
{
    sem_init(&j->done, 0, 0);
    int result = run(j);
    sem_destroy(&j->done);
    if (result < 0 || report_messages(j->call) < 0)
        return -1;
    if (j->status == PFW_OK)
        return 0;
    call_explain(j->call, &j->err);
    if (j->status != PFW_EPARTIAL || j->observer == Py_None) {
        raise_error(&j->err);
        return -1;
    }
    PyObject *outcome = PyObject_CallMethod(j->observer, "partial", "y", j->err.message);
    Py_XDECREF(outcome);
    return outcome ? 0 : -1;
}

call *run_job(PyObject *source, job_action action, void *user)
{
    job j = {.options = PFW_INIT(pfw_options), .action = action, .user = user};

    if (!(j.observer = current_observer()))
        return NULL;
    if (read_source(&j, source) == 0 && !(j.call = call_new(&j.options)))
        PyErr_NoMemory();
    if (j.call && run_and_report(&j) < 0) {
        PyThreadState *state = PyEval_SaveThread();
        call_release(j.call);
        PyEval_RestoreThread(state);
        j.call = NULL;
    }
    free(j.paths.items);
    Py_DECREF(j.observer);
    return j.call;
}

static int write_to_file(void *file, const char *data, size_t size)
{
    return fwrite(data, 1, size, file) == size ? 0 : ENOMEM;
}

PyObject *run_for_text(PyObject *source, job_action action, void *user, pfw_output *output,
                       pfw_format format)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return PyErr_NoMemory();
    *output = PFW_INIT(pfw_output);
    output->format = format;
    output->write = write_to_file;
    output->user = file;

    call *c = run_job(source, action, user);
    bool complete = fclose(file) == 0 && text;
    PyObject *result = NULL;
    if (c)
        result = complete ? PyBytes_FromStringAndSize(text, (Py_ssize_t)size) : PyErr_NoMemory();
    call_release(c);
    free(text);
    return result;
}

PyObject *run_for_table(PyObject *source, job_action action, void *user, pfw_table **table)
{
    call *c = run_job(source, action, user);
    if (!c) {
        pfw_table_free(*table);
        return NULL;
    }
    call_release(c);
    return table_wrap(*table);
}
