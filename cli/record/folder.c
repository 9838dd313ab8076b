/*
 * folder.c - the run folder, which holds one run and no other.
 *
 * Ranks share it without talking to each other. Each creates .ranks-SIZE/RANK before its command
 * starts. So traces with no such directory beside them, or a rank's file that exists already, are
 * from an earlier run.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "message.h"
#include "record.h"

static int fail(const record_folder *folder)
{
    cli_error("cannot record into %s: %s; choose another folder with -o", folder->name,
              strerror(errno));
    return CLI_FAILED;
}

static int refuse_earlier_run(const record_folder *folder)
{
    cli_error("%s holds an earlier run; remove it, or choose a new folder with -o", folder->name);
    return CLI_FAILED;
}

static bool make_new_name(record_folder *folder)
{
    time_t now = time(NULL);
    struct tm local;
    if (!localtime_r(&now, &local))
        return false;
    size_t size = strftime(folder->name, sizeof folder->name, "pfw-run-%Y%m%d-%H%M%S", &local);
    for (int attempt = 2; mkdir(folder->name, S_IRWXU) != 0; attempt++) {
        if (errno != EEXIST)
            return false;
        snprintf(folder->name + size, sizeof folder->name - size, "-%d", attempt);
    }
    folder->created = true;
    return true;
}

static bool make_named(record_folder *folder, const char *name)
{
    size_t size = (size_t)snprintf(folder->name, sizeof folder->name, "%s", name);
    if (size >= sizeof folder->name) {
        errno = ENAMETOOLONG;
        return false;
    }
    while (size > 1 && folder->name[size - 1] == '/')
        folder->name[--size] = '\0';
    for (char *slash = folder->name; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(folder->name, S_IRWXU | S_IRWXG | S_IRWXO); /* the last one reports */
        *slash = '/';
    }
    folder->created = mkdir(folder->name, S_IRWXU) == 0;
    return folder->created || errno == EEXIST;
}

/* If a name ends in `part` and then .pfw or .pfw.gz, returns the latter. */
static const char *trace_ending(const char *name, const char *part)
{
    static const char *const endings[] = {".pfw", ".pfw.gz"};
    size_t size = strlen(name), part_size = strlen(part);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        size_t ending = strlen(endings[i]);
        if (size >= part_size + ending && strcmp(name + size - ending, endings[i]) == 0 &&
            memcmp(name + size - ending - part_size, part, part_size) == 0)
            return name + size - ending;
    }
    return NULL;
}

static int check_no_traces(const record_folder *folder, const char *claims)
{
    DIR *entries = opendir(folder->path);
    if (!entries)
        return fail(folder);
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(entries));)
        found = trace_ending(entry->d_name, "");
    closedir(entries);
    /* Only now, since another rank may have begun during the search. */
    if (found && !(claims && faccessat(folder->fd, claims, F_OK, 0) == 0))
        return refuse_earlier_run(folder);
    return CLI_DONE;
}

static int claim_rank(record_folder *folder, record_rank rank)
{
    char claims[32];
    snprintf(claims, sizeof claims, ".ranks-%d", rank.size);
    int code = check_no_traces(folder, claims);
    if (code != CLI_DONE)
        return code;
    if (mkdirat(folder->fd, claims, S_IRWXU | S_IRWXG | S_IRWXO) != 0 && errno != EEXIST)
        return fail(folder);
    snprintf(folder->claim, sizeof folder->claim, "%s/%d", claims, rank.rank);
    int fd = openat(folder->fd, folder->claim, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno == EEXIST ? refuse_earlier_run(folder) : fail(folder);
    close(fd);
    return CLI_DONE;
}

int record_folder_open(record_folder *folder, const char *name, record_rank rank)
{
    *folder = (record_folder){.fd = -1, .prefix = "trace"};
    if (!(name ? make_named(folder, name) : make_new_name(folder)) ||
        !realpath(folder->name, folder->path) ||
        (folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail(folder);
    if (rank.size)
        snprintf(folder->prefix, sizeof folder->prefix, "rank%d", rank.rank);
    int code = rank.size ? claim_rank(folder, rank) : check_no_traces(folder, NULL);
    if (code != CLI_DONE)
        close(folder->fd);
    return code;
}

void record_folder_abandon(const record_folder *folder)
{
    /* Other ranks may still be on their way into a shared folder. */
    if (*folder->claim)
        (void)unlinkat(folder->fd, folder->claim, 0);
    else if (folder->created)
        (void)rmdir(folder->path);
}

/* A Python program's initialize_log() moves the trace from NAME-preload or NAME-fork to NAME-app.
 * If the first file stays empty, it would pass for that of a killed process. */
static void remove_superseded(const record_folder *folder, const char *name)
{
    static const char *const kinds[] = {"preload", "fork"};
    const char *ending = trace_ending(name, "-app");
    for (size_t i = 0; ending && i < sizeof kinds / sizeof *kinds; i++) {
        char first[NAME_MAX + sizeof "preload"];
        int stem = (int)(ending - name) - (int)strlen("app");
        snprintf(first, sizeof first, "%.*s%s%s", stem, name, kinds[i], ending);
        struct stat info;
        if (fstatat(folder->fd, first, &info, 0) == 0 && info.st_size == 0)
            (void)unlinkat(folder->fd, first, 0);
    }
}

/* A wrapper that ends in exec, such as a pyenv shim, leaves an empty file too. After a success it
 * gets the name that says so. It is not removed, since a daemon may still be about to write it. */
static void mark_as_replaced(const record_folder *folder, const char *name)
{
    const char *ending = trace_ending(name, "-preload");
    char marked[NAME_MAX + sizeof "exec-fork"];
    if (!ending)
        return;
    snprintf(marked, sizeof marked, "%.*sexec-fork%s",
             (int)(ending - name) - (int)strlen("preload"), name, ending);
    (void)renameat(folder->fd, name, folder->fd, marked);
}

/* Of this recorder's command; NULL at the end. */
static const char *next_trace(const record_folder *folder, DIR *entries)
{
    size_t size = strlen(folder->prefix);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (strncmp(entry->d_name, folder->prefix, size) == 0 && entry->d_name[size] == '-' &&
            trace_ending(entry->d_name, ""))
            return entry->d_name;
    return NULL;
}

size_t record_folder_tidy(const record_folder *folder, bool has_succeeded)
{
    DIR *entries = opendir(folder->path);
    if (!entries)
        return 0;
    size_t traces = 0;
    for (const char *name; (name = next_trace(folder, entries));)
        remove_superseded(folder, name);
    rewinddir(entries);
    for (const char *name; (name = next_trace(folder, entries));) {
        struct stat info;
        if (fstatat(folder->fd, name, &info, 0) != 0)
            continue;
        traces += info.st_size > 0;
        if (has_succeeded && !info.st_size)
            mark_as_replaced(folder, name);
    }
    closedir(entries);
    return traces;
}
