/* jobs.c - runs the library's blocking calls so that Ctrl-C can stop them. */
#include "native.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    const char **paths;
    size_t path_count;
    pfw_options options;
    call *call;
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
    if (!PyArg_ParseTuple(tuple, "zzKKKK:filter", &f->query, &f->preset, &first_line, &last_line,
                          &start_byte, &end_byte))
        return 0;
    f->first_line = first_line;
    f->last_line = last_line;
    f->start_byte = start_byte;
    f->end_byte = end_byte;
    return 1;
}

/* Borrows the strings of source. The caller frees j->paths, also after a failure. */
static int read_source(job *j, PyObject *source)
{
    PyObject *paths;
    unsigned long long memory_budget;

    if (!PyArg_ParseTuple(source, "O!yIIK:source", &PyTuple_Type, &paths, &j->options.index_dir,
                          &j->options.threads, &j->options.index_mode, &memory_budget))
        return -1;
    if (!j->options.index_dir[0])
        j->options.index_dir = NULL;
    j->options.memory_budget = memory_budget;
    j->path_count = (size_t)PyTuple_Size(paths);
    j->paths = calloc(j->path_count + 1, sizeof *j->paths);
    if (!j->paths) {
        PyErr_NoMemory();
        return -1;
    }
    for (size_t i = 0; i < j->path_count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(paths, (Py_ssize_t)i), "y", &j->paths[i]))
            return -1;
    return 0;
}

static void *work(void *argument)
{
    job *j = argument;

    j->status = call_enter(j->call, &j->err);
    if (j->status == PFW_OK) {
        pfw_trace *trace;
        j->status = pfw_trace_open(j->paths, j->path_count, &j->options, &trace, &j->err);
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

/* Returns -1 if a signal handler raised. Only the main thread runs those, so only
 * it hands the work to another thread. */
static int run(job *j)
{
    pthread_t worker;
    int result = 0;

    if (syscall(SYS_gettid) != getpid() || pthread_create(&worker, NULL, work, j) != 0) {
        PyThreadState *state = PyEval_SaveThread();
        work(j);
        PyEval_RestoreThread(state);
        return 0;
    }
    while (result == 0 && !ends_soon(j))
        result = PyErr_CheckSignals();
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
    raise_error(&j->err);
    return -1;
}

call *run_job(PyObject *source, job_action action, void *user)
{
    job j = {.options = PFW_INIT(pfw_options), .action = action, .user = user};

    if (read_source(&j, source) == 0 && !(j.call = call_new(&j.options)))
        PyErr_NoMemory();
    if (j.call && run_and_report(&j) < 0) {
        PyThreadState *state = PyEval_SaveThread();
        call_release(j.call);
        PyEval_RestoreThread(state);
        j.call = NULL;
    }
    free(j.paths);
    return j.call;
}
