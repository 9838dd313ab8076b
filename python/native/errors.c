/* errors.c - passes failures and messages to the package, which chooses their classes. */
#include "native.h"

static PyObject *errors, *messages;

int errors_setup(void)
{
    errors = PyImport_ImportModule("pfwkit.errors");
    messages = errors ? PyImport_ImportModule("pfwkit._messages") : NULL;
    return messages ? 0 : -1;
}

PyObject *raise_error(const pfw_error *err)
{
    PyObject *error =
        PyObject_CallMethod(errors, "_from_status", "iiy", err->code, err->os_errno, err->message);
    if (error) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_DECREF(error);
    }
    return NULL;
}

PyObject *current_observer(void)
{
    return PyObject_CallMethod(messages, "current_observer", NULL);
}

int report_messages(call *c)
{
    for (message *m; (m = call_take_message(c));) {
        PyObject *result = PyObject_CallMethod(messages, "report", "iy", m->severity, m->text);
        free(m);
        if (!result)
            return -1;
        Py_DECREF(result);
    }
    return 0;
}

static int report_pending(void *c)
{
    /* The code that happens to be running cannot expect this exception. */
    if (report_messages(c) < 0)
        PyErr_WriteUnraisable(NULL);
    call_release(c);
    return 0;
}

void report_messages_later(call *c)
{
    if (call_has_messages(c) && Py_IsInitialized() &&
        Py_AddPendingCall(report_pending, call_retain(c)) < 0)
        call_release(c);
}
