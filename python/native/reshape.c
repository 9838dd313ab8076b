/* reshape.c - split, merge, compress, organize and reconstruct. Each returns its summary as a dict.
 */
#include "native.h"

#include <pfw/reshape.h>

typedef struct {
    const char *input, *output;
    pfw_write_options how;
    pfw_split_options split;
    pfw_merge_options merge;
    pfw_compress_options compress;
    pfw_organize_options organize;
    pfw_reconstruct_options reconstruct;
    pfw_reshape_summary summary;
    pfw_output plan;
} request;

static request new_request(void)
{
    return (request){.how = PFW_INIT(pfw_write_options),
                     .split = PFW_INIT(pfw_split_options),
                     .merge = PFW_INIT(pfw_merge_options),
                     .compress = PFW_INIT(pfw_compress_options),
                     .organize = PFW_INIT(pfw_organize_options),
                     .reconstruct = PFW_INIT(pfw_reconstruct_options),
                     .summary = PFW_INIT(pfw_reshape_summary)};
}

/* An "O&" converter from a reshape.Writing. */
static int to_how(PyObject *tuple, void *options)
{
    pfw_write_options *how = options;
    return PyArg_ParseTuple(tuple, "IIiI:writing", &how->force, &how->verify, &how->level,
                            &how->plain);
}

static void list_path(void *file, const char *path)
{
    fwrite(path, 1, strlen(path) + 1, file);
}

/* "files" has the paths that were written, each ended by a null byte. */
static PyObject *run(PyObject *source, job_action action, request *r)
{
    char *paths = NULL;
    size_t size = 0;
    if (!(r->how.user = open_memstream(&paths, &size)))
        return PyErr_NoMemory();
    r->how.on_written = list_path;
    call *c = run_job(source, action, r);
    bool complete = !ferror(r->how.user);
    complete = fclose(r->how.user) == 0 && complete && paths;
    const pfw_reshape_summary *s = &r->summary;
    PyObject *result = NULL;
    if (c && !complete)
        PyErr_NoMemory();
    else if (c)
        result = Py_BuildValue("{sy#sKsKsKsO}", "files", paths, (Py_ssize_t)size, "files_read",
                               (unsigned long long)s->files_read, "events",
                               (unsigned long long)s->events, "bytes_written",
                               (unsigned long long)s->bytes_written, "verified",
                               s->verified ? Py_True : Py_False);
    call_release(c);
    free(paths);
    return result;
}

static pfw_status do_split(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    return pfw_split(*trace, r->output, &r->split, &r->how, &r->summary, err);
}

static PyObject *split(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = new_request();
    if (!PyArg_ParseTuple(args, "OO&yyK", &source, to_how, &r.how, &r.output, &r.split.app_name,
                          &r.split.chunk_bytes))
        return NULL;
    return run(source, do_split, &r);
}

static pfw_status do_merge(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    return pfw_merge(*trace, r->output, &r->merge, &r->how, &r->summary, err);
}

static PyObject *merge(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    int as_chrome;
    request r = new_request();
    if (!PyArg_ParseTuple(args, "OO&ypII", &source, to_how, &r.how, &r.output, &as_chrome,
                          &r.merge.sort, &r.merge.gzip_only))
        return NULL;
    r.merge.format = as_chrome ? PFW_FORMAT_CHROME : PFW_FORMAT_TRACE;
    return run(source, do_merge, &r);
}

static pfw_status do_compress(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    return pfw_compress(*trace, &r->compress, &r->how, &r->summary, err);
}

static PyObject *compress(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = new_request();
    if (!PyArg_ParseTuple(args, "OO&IK", &source, to_how, &r.how, &r.compress.remove_sources,
                          &r.compress.member_bytes))
        return NULL;
    return run(source, do_compress, &r);
}

static pfw_status do_organize(call *Py_UNUSED(c), pfw_trace **trace, void *user, pfw_error *err)
{
    request *r = user;
    if (!r->output)
        return pfw_organize_plan(*trace, &r->organize, &r->plan, err);
    return pfw_organize(*trace, r->output, &r->organize, &r->how, &r->summary, err);
}

/* texts has the groups' names and then their queries. Without an output it gives the plan. */
static PyObject *organize(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source, *texts, *result = NULL;
    path_list list = {0};
    request r = new_request();
    if (PyArg_ParseTuple(args, "OOK|O&yK", &source, &texts, &r.organize.checkpoint_bytes, to_how,
                         &r.how, &r.output, &r.organize.chunk_bytes) &&
        read_paths(texts, &list) == 0) {
        r.organize.group_count = (uint32_t)(list.count / 2);
        r.organize.names = list.items;
        r.organize.queries = list.items + list.count / 2;
        result = r.output ? run(source, do_organize, &r)
                          : run_for_text(source, do_organize, &r, &r.plan, PFW_FORMAT_JSON);
    }
    free(list.items);
    return result;
}

static pfw_status do_reconstruct(call *c, pfw_trace **Py_UNUSED(trace), void *user, pfw_error *err)
{
    request *r = user;
    return pfw_reconstruct(r->input, r->output, call_options(c), &r->reconstruct, &r->how,
                           &r->summary, err);
}

static PyObject *reconstruct(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source;
    request r = new_request();
    if (!PyArg_ParseTuple(args, "OO&yyI", &source, to_how, &r.how, &r.input, &r.output,
                          &r.reconstruct.original_names))
        return NULL;
    return run(source, do_reconstruct, &r);
}

PyMethodDef reshape_functions[] = {
    {"split", split, METH_VARARGS, "Cut traces into chunks."},
    {"merge", merge, METH_VARARGS, "Join traces into one file."},
    {"compress", compress, METH_VARARGS, "Gzip plain traces."},
    {"organize", organize, METH_VARARGS, "Sort events into folders."},
    {"plan_organize", organize, METH_VARARGS, "What organize would take from where, as JSON."},
    {"reconstruct", reconstruct, METH_VARARGS, "Undo organize."},
    {0},
};
