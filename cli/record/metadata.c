/* metadata.c - writes what the tracer lacks, as metadata records that any reader can skip. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <mntent.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "record.h"

static int fail(const record_metadata *out)
{
    cli_error("cannot write %s/%s: %s", out->folder->name, out->name, strerror(errno));
    return CLI_FAILED;
}

/* The tracer records these characters of a name as spaces. */
static void blank_like_tracer(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || strchr("()\\\"'|", *text))
            *text = ' ';
}

static int create(record_metadata *out, const record_folder *folder, pid_t pid)
{
    *out = (record_metadata){.folder = folder, .pid = pid};
    if (gethostname(out->host, sizeof out->host - 1) != 0)
        snprintf(out->host, sizeof out->host, "unknown");
    blank_like_tracer(out->host);
    snprintf(out->name, sizeof out->name, "recorder-%s-%ld.pfw", out->host, (long)pid);
    for (char *slash = out->name; (slash = strchr(slash, '/'));)
        *slash = '_';
    int fd = openat(folder->fd, out->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail(out);
    if ((out->file = fdopen(fd, "w")))
        return CLI_DONE;
    fail(out);
    close(fd);
    (void)unlinkat(folder->fd, out->name, 0);
    return CLI_FAILED;
}

static int finish(record_metadata *out)
{
    bool failed = ferror(out->file);
    return fclose(out->file) != 0 || failed ? fail(out) : CLI_DONE;
}

static void add_text(const record_metadata *out, const char *before, const char *text)
{
    fprintf(out->file, "%s\"", before);
    for (const unsigned char *p = (const unsigned char *)text; *p; p++) {
        if (*p < ' ')
            fprintf(out->file, "\\u%04x", *p);
        else
            fprintf(out->file, "%s%c", *p == '"' || *p == '\\' ? "\\" : "", *p);
    }
    fputc('"', out->file);
}

/* Leaves out a figure that is not available. */
static void add_figure(const record_metadata *out, const char *key, int64_t value)
{
    if (value >= 0)
        fprintf(out->file, ",\"%s\":%" PRId64, key, value);
}

static void begin_record(const record_metadata *out, const char *kind, const char *name)
{
    fprintf(out->file, "{\"name\":\"%s\",\"cat\":\"dftracer\",\"ph\":\"M\"", kind);
    add_figure(out, "pid", out->pid);
    add_figure(out, "tid", out->pid);
    add_text(out, ",\"args\":{\"hostname\":", out->host);
    add_text(out, ",\"name\":", name);
}

static void end_record(const record_metadata *out)
{
    fputs("}}\n", out->file);
}

/* Without devices and options, which may hold secrets. */
static void add_mounts(const record_metadata *out)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return;
    struct mntent mount;
    for (char line[8 * PATH_MAX]; getmntent_r(table, &mount, line, sizeof line);) {
        begin_record(out, "CM", "pfwkit_mount");
        add_text(out, ",\"value\":", mount.mnt_dir);
        add_text(out, ",\"fstype\":", mount.mnt_type);
        end_record(out);
    }
    endmntent(table);
}

int record_metadata_begin(record_metadata *out, const record_folder *folder, pid_t pid,
                          record_rank rank, int64_t start_us)
{
    int code = create(out, folder, pid);
    if (code != CLI_DONE)
        return code;
    begin_record(out, "CM", "pfwkit_recorder");
    add_figure(out, "value", 1);
    add_figure(out, "start_us", start_us);
    if (rank.size)
        add_figure(out, "world_size", rank.size);
    end_record(out);
    if (rank.size) {
        begin_record(out, "PR", "rank");
        add_figure(out, "value", rank.rank);
        end_record(out);
    }
    add_mounts(out);
    if (fflush(out->file) == 0 && !ferror(out->file))
        return CLI_DONE;
    fail(out);
    record_metadata_discard(out);
    return CLI_FAILED;
}

int record_metadata_end(record_metadata *out, int64_t start_us, const record_usage *usage)
{
    if (!usage)
        return finish(out);
    begin_record(out, "CM", "pfwkit_usage");
    add_figure(out, "value", 1);
    add_figure(out, "start_us", start_us);
    add_figure(out, "end_us", usage->end_us);
    add_figure(out, "user_us", usage->user_us);
    add_figure(out, "system_us", usage->system_us);
    add_figure(out, "main_thread_us", usage->main_thread_us);
    add_figure(out, "main_queued_us", usage->main_queued_us);
    add_figure(out, "rchar", usage->rchar);
    add_figure(out, "wchar", usage->wchar);
    add_figure(out, "read_bytes", usage->read_bytes);
    add_figure(out, "write_bytes", usage->write_bytes);
    add_figure(out, "exit_code", usage->exit_code);
    end_record(out);
    return finish(out);
}

void record_metadata_discard(record_metadata *out)
{
    fclose(out->file);
    (void)unlinkat(out->folder->fd, out->name, 0);
}
