#include "input/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

enum { POLL_MS = 50 };

struct pfw_pipe {
    pthread_mutex_t lock;
    const char *path;
    bool is_stdin, ended;
    atomic_bool forgotten;
    int fd, copy;
    int copy_errno; /* a failed copy matters only once it is needed */
    uint64_t received;
};

pfw_pipe *pfw_pipe_new(const pfw_file *file)
{
    pfw_pipe *pipe = malloc(sizeof *pipe);
    if (pipe)
        *pipe = (pfw_pipe){.lock = PTHREAD_MUTEX_INITIALIZER,
                           .path = file->path,
                           .is_stdin = file->is_stdin,
                           .fd = file->is_stdin ? STDIN_FILENO : -1,
                           .copy = -1};
    return pipe;
}

static void drop_copy(pfw_pipe *pipe)
{
    if (pipe->copy >= 0)
        close(pipe->copy);
    pipe->copy = -1;
}

void pfw_pipe_free(pfw_pipe *pipe)
{
    if (!pipe)
        return;
    drop_copy(pipe);
    if (pipe->fd >= 0 && !pipe->is_stdin)
        close(pipe->fd);
    pthread_mutex_destroy(&pipe->lock);
    free(pipe);
}

void pfw_pipe_forget(pfw_pipe *pipe)
{
    pipe->forgotten = true;
}

static void keep(pfw_pipe *pipe, const char *data, size_t size)
{
    if (!pipe->forgotten && !pipe->copy_errno) {
        pipe->copy = pipe->copy < 0 ? pfw_open_unnamed(NULL) : pipe->copy;
        pipe->copy_errno = pipe->copy < 0 ? errno : pfw_write_all(pipe->copy, data, size);
    }
    if (pipe->forgotten || pipe->copy_errno)
        drop_copy(pipe);
    pipe->received += size;
}

static pfw_status read_again(pfw_pipe *pipe, uint64_t offset, char *to, size_t *size,
                             pfw_error *err)
{
    if (pipe->copy_errno)
        return pfw_fail_os(err, pipe->copy_errno,
                           "%s needs a second pass; save it as a file, or point TMPDIR at more "
                           "space, since a temporary copy failed",
                           pipe->path);
    if (pipe->copy < 0)
        return pfw_fail(err, PFW_EIO, "%s was already read; save it as a file", pipe->path);
    ssize_t got = pread(pipe->copy, to, *size, (off_t)offset);
    if (got <= 0)
        return pfw_fail_os(err, got ? errno : EIO, "cannot read the copy of %s", pipe->path);
    *size = (size_t)got;
    return PFW_OK;
}

/* Waits POLL_MS at most, and sets *nothing if that was in vain. */
static pfw_status receive(pfw_pipe *pipe, char *to, size_t *size, bool *nothing, pfw_error *err)
{
    /* O_NONBLOCK, because opening a named pipe would otherwise wait for its writer. */
    if (pipe->fd < 0 && (pipe->fd = open(pipe->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return pfw_fail_os(err, errno, "cannot open %s", pipe->path);
    int ready = poll(&(struct pollfd){.fd = pipe->fd, .events = POLLIN}, 1, POLL_MS);
    ssize_t got = ready > 0 ? read(pipe->fd, to, *size) : -1;
    *nothing = got < 0;
    if (got < 0)
        return ready == 0 || errno == EINTR || errno == EAGAIN
                   ? PFW_OK
                   : pfw_fail_os(err, errno, "cannot read %s", pipe->path);
    *size = (size_t)got;
    pipe->ended = got == 0;
    if (got)
        keep(pipe, to, *size);
    return PFW_OK;
}

pfw_status pfw_pipe_read(pfw_pipe *pipe, uint64_t offset, char *to, size_t *size, bool *idle,
                         const pfw_stop *stop, pfw_error *err)
{
    while (!pfw_stopped(stop)) {
        pfw_status st = PFW_OK;
        bool nothing = false;
        pthread_mutex_lock(&pipe->lock);
        if (offset < pipe->received)
            st = read_again(pipe, offset, to, size, err);
        else if (pipe->ended)
            *size = 0;
        else
            st = receive(pipe, to, size, &nothing, err);
        pthread_mutex_unlock(&pipe->lock);
        if (st != PFW_OK || !nothing)
            return st;
        if (idle) {
            *idle = true;
            *size = 0;
            return PFW_OK;
        }
    }
    return pfw_fail_canceled(err);
}
