/* external.c - finds and runs pfw-NAME. */
#include "external.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "message.h"

static bool find_in(const char *directory, size_t size, const char *name, char path[PATH_MAX])
{
    if (size == 0 || size >= PATH_MAX)
        return false;
    int length = snprintf(path, PATH_MAX, "%.*s/pfw-%s", (int)size, directory, name);
    struct stat info;
    return length > 0 && length < PATH_MAX && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
           access(path, X_OK) == 0;
}

static bool find_beside_self(const char *name, char path[PATH_MAX])
{
    /* The launcher of a wheel says where it is, since this program is inside the package. */
    const char *launcher = getenv("PFW_COMMAND_DIR");
    if (launcher && find_in(launcher, strlen(launcher), name, path))
        return true;
    char self[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", self, sizeof self);
    const char *slash = size > 0 ? memrchr(self, '/', (size_t)size) : NULL;
    return slash && find_in(self, (size_t)(slash - self), name, path);
}

static bool find_on_path(const char *name, char path[PATH_MAX])
{
    const char *directory = getenv("PATH");
    while (directory && *directory) {
        size_t size = strcspn(directory, ":");
        if (find_in(directory, size, name, path))
            return true;
        directory += size + (directory[size] == ':');
    }
    return false;
}

static int refuse_command(const char *name)
{
    const cli_alias *renamed = cli_find_alias(name);
    pfw_suggestion suggestion = {.typed = renamed ? renamed->command->name : name};
    for (const cli_command *const *command = cli_commands; *command; command++)
        pfw_suggest(&suggestion, (*command)->name);
    if (suggestion.best)
        return cli_usage_error(NULL, "unknown command '%s'; did you mean '%s'?", name,
                               suggestion.best);
    if (access(name, F_OK) == 0)
        return cli_usage_error(NULL, "unknown command '%s'; to read that path, try 'pfw view %s'",
                               name, name);
    return cli_usage_error(NULL, "unknown command '%s'", name);
}

int cli_run_external(char **words)
{
    char *name = words[0];
    char path[PATH_MAX];
    if (strchr(name, '/') || !(find_beside_self(name, path) || find_on_path(name, path)))
        return refuse_command(name);

    /* An ignored signal would stay ignored in the new program. */
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
    words[0] = path;
    execv(path, words);
    words[0] = name;
    cli_error("cannot run %s: %s", path, strerror(errno));
    return CLI_FAILED;
}
