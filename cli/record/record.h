/* record.h - the parts of pfw record. Those that return an exit code have reported any failure. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* ---- launcher.c ---- */

typedef struct {
    int rank, size; /* the size is 0 without a launcher */
} record_rank;

int record_find_rank(record_rank *rank);
bool record_is_launcher(const char *program);

/* ---- folder.c ---- */

typedef struct {
    char name[PATH_MAX]; /* for messages */
    char path[PATH_MAX]; /* absolute, since the command may change its directory */
    char prefix[32];     /* of the files that the tracer writes for this rank */
    char claim[64];      /* the file by which this rank holds its place; empty without a launcher */
    int fd;
    bool created;
} record_folder;

/* Makes or takes a folder with no earlier run in it. Without a name, makes up a new one. */
int record_folder_open(record_folder *folder, const char *name, record_rank rank);

/* Undoes record_folder_open, for a command that never started. */
void record_folder_abandon(const record_folder *folder);

/* Removes each empty file that a restart of the tracer left. Returns how many of this rank's traces
 * are not empty. */
size_t record_folder_tidy(const record_folder *folder, bool has_succeeded);

/* ---- tracer.c ---- */

/* Finds the library to preload. `given` is --tracer or NULL, and `program` the command's first
 * word. */
int record_find_tracer(const char *given, const char *program, char library[PATH_MAX]);

/* Sets the tracer's variables in this process, for the command to inherit. */
int record_set_environment(const char *library, const record_folder *folder);

/* ---- python_hook.c ---- */

typedef struct {
    char directory[PATH_MAX];
} record_hook;

int record_hook_install(record_hook *hook);
void record_hook_remove(const record_hook *hook);

/* ---- child.c ---- */

/* What the kernel counted for the command, and for the children that it waited for. A figure that
 * is not available is -1. */
typedef struct {
    int64_t end_us, user_us, system_us;
    int64_t main_thread_us; /* the CPU time of that thread alone */
    int64_t main_queued_us; /* in which it was ready to run, but had no CPU */
    int64_t rchar, wchar, read_bytes, write_bytes;
    int exit_code; /* as a shell gives it: 128 plus the number of a fatal signal */
    int signal;    /* the fatal one, or 0 */
} record_usage;

typedef struct {
    char *const *argv;
    pid_t pid;
    int gate;     /* a socket: the child waits for a byte, and answers only if exec fails */
    int counters; /* /proc/PID/io, or -1 */
    sigset_t signals;
} record_child;

int64_t record_now_us(void);

/* Forks a process that waits for record_child_release or record_child_cancel. */
int record_child_fork(record_child *child, char *const *argv);
void record_child_cancel(record_child *child);

/* Runs the command. If it cannot start, returns 127 or 126, as a shell does. */
int record_child_release(record_child *child);

/* Passes signals on until the command has ended. */
int record_child_wait(record_child *child, record_usage *usage);

/* Ends this process by the signal that ended the command. */
void record_die_by(int number);

/* ---- metadata.c ---- */

enum { RECORD_HOST_BYTES = 256 };

typedef struct {
    const record_folder *folder;
    char name[RECORD_HOST_BYTES + 32];
    char host[RECORD_HOST_BYTES];
    pid_t pid;
    FILE *file;
} record_metadata;

/* Creates recorder-HOST-PID.pfw with all that is known before the command starts. */
int record_metadata_begin(record_metadata *out, const record_folder *folder, pid_t pid,
                          record_rank rank, int64_t start_us);

/* Adds the usage, unless it is NULL, and closes the file. */
int record_metadata_end(record_metadata *out, int64_t start_us, const record_usage *usage);
void record_metadata_discard(record_metadata *out);

#endif
