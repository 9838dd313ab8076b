/* output.c - writes results, and notices when they did not arrive. */
#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "progress.h"
#include "signals.h"

static int print_errno;         /* of the first cli_print that failed */
static bool may_reach_terminal; /* directly, or through the next command of a pipeline */

bool cli_output_start(void)
{
    /* The next file opened would take a closed stream's number, and its data. The
     * stand-in is open the wrong way, so that using it still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
            return false;

    struct stat info;
    if (fstat(STDOUT_FILENO, &info) != 0)
        return false;
    may_reach_terminal = isatty(STDOUT_FILENO) || S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode);
    return true;
}

void cli_print(const char *format, ...)
{
    cli_progress_stop();
    va_list args;
    va_start(args, format);
    if (vprintf(format, args) < 0 && !print_errno)
        print_errno = errno;
    va_end(args);
}

static int write_all(void *user, const char *data, size_t size)
{
    (void)user;
    if (may_reach_terminal)
        cli_progress_stop();
    while (size > 0) {
        if (cli_cancel)
            return ECANCELED;
        ssize_t written = write(STDOUT_FILENO, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            /* Some job launchers leave their pipes non-blocking. */
            struct pollfd ready = {.fd = STDOUT_FILENO, .events = POLLOUT};
            if (poll(&ready, 1, -1) < 0 && errno != EINTR)
                return errno;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static pfw_format format_named(const char *name)
{
    static const struct {
        const char *name;
        pfw_format format;
    } formats[] = {
        {"ndjson", PFW_FORMAT_NDJSON}, {"table", PFW_FORMAT_TABLE}, {"csv", PFW_FORMAT_CSV},
        {"chrome", PFW_FORMAT_CHROME}, {"json", PFW_FORMAT_JSON},   {"arrow", PFW_FORMAT_ARROW},
    };
    for (size_t i = 0; name && i < sizeof formats / sizeof *formats; i++)
        if (strcmp(formats[i].name, name) == 0)
            return formats[i].format;
    return PFW_FORMAT_DEFAULT;
}

bool cli_has_ending(const char *path, const char *ending)
{
    size_t size = path ? strlen(path) : 0, wanted = strlen(ending), gz = strlen(".gz");
    if (size > gz && strcasecmp(path + size - gz, ".gz") == 0)
        size -= gz;
    return path && size >= wanted && strncasecmp(path + size - wanted, ending, wanted) == 0;
}

/* Only these endings leave no doubt: a .json file may be wanted as lines or as one document. */
static const char *format_of_name(const char *path)
{
    if (cli_has_ending(path, ".csv"))
        return "csv";
    if (cli_has_ending(path, ".ndjson") || cli_has_ending(path, ".jsonl"))
        return "ndjson";
    return cli_has_ending(path, ".arrow") || cli_has_ending(path, ".arrows") ? "arrow" : NULL;
}

pfw_output cli_output(const char *path, const char *format, bool force)
{
    pfw_output output = PFW_INIT(pfw_output);
    output.force = force;
    output.format = format_named(format ? format : format_of_name(path));
    if (path && strcmp(path, "-") != 0)
        output.path = path;
    else
        output.write = write_all;
    return output;
}

int cli_path_ending(const char *path, const char *ending, cli_path *out)
{
    size_t size = strlen(path), extra = strlen(ending);
    bool has_it = size >= extra && strcmp(path + size - extra, ending) == 0;
    if (size + extra >= sizeof out->text)
        return cli_usage_error(NULL, "the path '%.100s...' is too long", path);
    stpcpy(stpcpy(out->text, path), has_it ? "" : ending);
    return CLI_DONE;
}

bool cli_is_same_file(const char *a, const char *b)
{
    if (!a || !b)
        return false;
    if (strcmp(a, b) == 0)
        return true;
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_set(const char *value)
{
    return value && *value;
}

/* A launcher gives its ranks a terminal even if its own output is a file. */
static bool is_terminal(void)
{
    return !cli_team && isatty(STDOUT_FILENO);
}

bool cli_terminal_has_color(void)
{
    const char *terminal = getenv("TERM");
    return is_terminal() && !is_set(getenv("NO_COLOR")) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

bool cli_terminal_has_unicode(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *locale = getenv(variables[i]);
        if (is_set(locale))
            return is_terminal() && (strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8"));
    }
    return false;
}

void cli_result_line(const cli_call *call, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (call->alias && call->alias->print_line)
        call->alias->print_line(call, text);
    else
        cli_summary("%s", text);
}

void cli_result_note(const cli_call *call, const char *text, const char *path)
{
    char safe[PATH_MAX];
    if (call->alias)
        cli_print("  %s %s\n", text, pfw_printable(path, safe, sizeof safe));
    else
        cli_summary("%s %s", text, path);
}

void cli_result_end(const cli_call *call, pfw_status status)
{
    if (call->alias && call->alias->end_lines)
        call->alias->end_lines(call, status);
}

void cli_print_view_summary(const pfw_summary *summary)
{
    cli_summary("View: %s | Files: %" PRIu64 " | Chunks: scanned=%" PRIu64 " skipped=%" PRIu64
                " | Events: matched=%" PRIu64 " scanned=%" PRIu64,
                summary->name, summary->files, summary->chunks_scanned, summary->chunks_skipped,
                summary->events_matched, summary->events_scanned);
}

int cli_output_finish(int code)
{
    /* A network file system may report a full disk only now. */
    if (fclose(stdout) != 0 && !print_errno)
        print_errno = errno;
    if (!print_errno || print_errno == EPIPE || cli_cancel)
        return code;
    cli_error("cannot write to standard output: %s", strerror(print_errno));
    return CLI_FAILED;
}
