/*
 * child.c - runs the command, passes signals on to it, and collects what the kernel counted.
 *
 * The signals stay blocked from before the fork, and are taken one by one with sigwaitinfo. So none
 * is lost, and none is sent to a pid that has been reaped.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "message.h"
#include "record.h"
#include "signals.h"

enum { CANNOT_RUN = 126, NOT_FOUND = 127, BY_SIGNAL = 128, MICROSECONDS = 1000000 };

static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

int64_t record_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * MICROSECONDS + now.tv_nsec / 1000;
}

static _Noreturn void become_command(char *const *argv, int gate, const sigset_t *mask)
{
    /* SIGKILL cannot be passed on, so the kernel does it. An earlier death closes the gate. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(CLI_FAILED);

    /* Undo cli_signals_install. What the caller ignored, as nohup does, stays ignored. */
    for (size_t i = 0; i < sizeof passed_on / sizeof *passed_on; i++)
        if (signal(passed_on[i], SIG_DFL) == SIG_IGN)
            (void)signal(passed_on[i], SIG_IGN);
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);

    execvp(argv[0], argv);
    int error = errno;
    (void)send(gate, &error, sizeof error, MSG_NOSIGNAL);
    _exit(NOT_FOUND);
}

static int fail_to_start(const record_child *child, int error)
{
    cli_error("cannot start %s: %s", child->argv[0], strerror(error));
    return CLI_FAILED;
}

int record_child_fork(record_child *child, char *const *argv)
{
    *child = (record_child){.argv = argv};
    sigemptyset(&child->signals);
    sigaddset(&child->signals, SIGCHLD);
    for (size_t i = 0; i < sizeof passed_on / sizeof *passed_on; i++)
        sigaddset(&child->signals, passed_on[i]);
    sigset_t mask;
    sigprocmask(SIG_BLOCK, &child->signals, &mask);
    if (cli_cancel) {
        sigprocmask(SIG_SETMASK, &mask, NULL);
        return CLI_FAILED;
    }
    (void)signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be nothing to wait for */

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_to_start(child, errno);
    child->pid = fork();
    int error = errno;
    if (child->pid == 0) {
        close(ends[0]);
        become_command(argv, ends[1], &mask);
    }
    close(ends[1]);
    if (child->pid < 0) {
        close(ends[0]);
        return fail_to_start(child, error);
    }
    child->gate = ends[0];

    /* Opened now, because the file belongs to root once the process has ended. */
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/io", (long)child->pid);
    child->counters = open(path, O_RDONLY | O_CLOEXEC);
    return CLI_DONE;
}

void record_child_cancel(record_child *child)
{
    close(child->gate);
    if (child->counters >= 0)
        close(child->counters);
    (void)waitpid(child->pid, NULL, 0);
}

int record_child_release(record_child *child)
{
    int error;
    if (send(child->gate, "", 1, MSG_NOSIGNAL) != 1) {
        error = errno;
    } else if (read(child->gate, &error, sizeof error) != (ssize_t)sizeof error) {
        close(child->gate);
        return CLI_DONE;
    }
    record_child_cancel(child);
    fail_to_start(child, error);
    return error == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

static int64_t counter(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : -1;
}

static void read_counters(int fd, record_usage *usage)
{
    char text[512] = "\n";
    if (fd >= 0) {
        if (read(fd, text + 1, sizeof text - 2) < 0)
            text[1] = '\0';
        close(fd);
    }
    usage->rchar = counter(text, "\nrchar:");
    usage->wchar = counter(text, "\nwchar:");
    usage->read_bytes = counter(text, "\nread_bytes:");
    usage->write_bytes = counter(text, "\nwrite_bytes:");
}

/* A terminal sends the signal of a key to the whole process group, so the command has it already.
 */
static bool is_from_keyboard(const siginfo_t *info)
{
    return info->si_code == SI_KERNEL && (info->si_signo == SIGINT || info->si_signo == SIGQUIT);
}

/* Leaves the process unreaped, so that its counters can still be read. */
static bool await_end(const record_child *child)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
            return false;
        if (info.si_pid)
            return true;
        int number = sigwaitinfo(&child->signals, &info);
        if (number > 0 && number != SIGCHLD && !is_from_keyboard(&info))
            kill(child->pid, number);
    }
}

/* Reads a file about the main thread. The text is empty if that fails. */
static void read_thread_file(pid_t pid, const char *name, char *text, size_t room)
{
    snprintf(text, room, "/proc/%ld/task/%ld/%s", (long)pid, (long)pid, name);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, room - 1);
    if (fd >= 0)
        close(fd);
    text[size > 0 ? size : 0] = '\0';
}

/* The file has nanoseconds on a CPU, and then in a run queue. A kernel may leave both at 0. */
static int64_t main_thread_queued(pid_t pid)
{
    char text[128], *at;
    read_thread_file(pid, "schedstat", text, sizeof text);
    return strtoll(text, &at, 10) > 0 ? strtoll(at, NULL, 10) / 1000 : -1;
}

/* The file has the name in brackets, 11 other fields, and then user and system time in ticks. */
static int64_t main_thread_time(pid_t pid)
{
    char text[1024];
    read_thread_file(pid, "stat", text, sizeof text);
    char *at = strrchr(text, ')');
    for (int field = 0; at && field <= 11; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return -1;
    int64_t ticks = strtoll(at, &at, 10);
    ticks += strtoll(at, NULL, 10);
    return ticks * MICROSECONDS / sysconf(_SC_CLK_TCK);
}

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * MICROSECONDS + time.tv_usec;
}

int record_child_wait(record_child *child, record_usage *usage)
{
    bool ended = await_end(child);
    usage->end_us = record_now_us();
    read_counters(child->counters, usage);
    usage->main_thread_us = main_thread_time(child->pid);
    usage->main_queued_us = main_thread_queued(child->pid);
    int status;
    struct rusage used;
    if (!ended || wait4(child->pid, &status, 0, &used) != child->pid) {
        cli_error("cannot wait for %s: %s", child->argv[0], strerror(errno));
        return CLI_FAILED;
    }
    usage->user_us = microseconds(used.ru_utime);
    usage->system_us = microseconds(used.ru_stime);
    usage->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    usage->exit_code = usage->signal ? BY_SIGNAL + usage->signal : WEXITSTATUS(status);
    return CLI_DONE;
}

void record_die_by(int number)
{
    prctl(PR_SET_DUMPABLE, 0); /* a core dump of ours would replace the command's */
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}
