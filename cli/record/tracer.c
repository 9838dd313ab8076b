/* tracer.c - finds DFTracer's preload library, and sets the variables that it reads. */
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "message.h"
#include "record.h"

#define LIBRARY "libdftracer_preload.so"

/* Where the library lies below site-packages, and below any folder that may be named: its own, an
 * install prefix, the package, site-packages or a Python environment. */
#define IN_PACKAGES "/dftracer/lib{64,}/" LIBRARY
#define IN_ANY_FOLDER "{,/lib{64,},{,/lib{,64}/python3*/*-packages}/dftracer/lib{64,}}/" LIBRARY

static bool find_below(const char *folder, const char *places, char library[PATH_MAX])
{
    if (!folder || !*folder || strlen(folder) >= PATH_MAX)
        return false;
    char pattern[2 * (size_t)PATH_MAX + sizeof IN_ANY_FOLDER];
    size_t size = 0;
    for (const char *p = folder; *p; p++) {
        if (strchr("\\*?[]{},", *p))
            pattern[size++] = '\\';
        pattern[size++] = *p;
    }
    snprintf(pattern + size, sizeof pattern - size, "%s", places);
    glob_t found = {0};
    bool ok = glob(pattern, GLOB_BRACE, NULL, &found) == 0 && realpath(found.gl_pathv[0], library);
    globfree(&found);
    return ok;
}

/* As for env/bin/python. An annotated program must meet the tracer that it imports. */
static bool find_beside(const char *program, char library[PATH_MAX])
{
    const char *slash = strrchr(program, '/');
    if (!slash || slash - program < 3 || memcmp(slash - 3, "bin", 3) != 0)
        return false;
    char prefix[PATH_MAX];
    snprintf(prefix, sizeof prefix, "%.*s/..", (int)(slash - program), program);
    return find_below(prefix, IN_ANY_FOLDER, library);
}

/* The wheel's pfw is site-packages/pfwkit/libexec/pfw, and its environment need not be active. */
static bool find_beside_pfw(char library[PATH_MAX])
{
    char own[PATH_MAX];
    char *below = realpath("/proc/self/exe", own) ? strstr(own, "/pfwkit/libexec/") : NULL;
    if (below)
        *below = '\0';
    return below && find_below(own, IN_PACKAGES, library);
}

/* Only Python knows of pyenv, the user's own packages and PYTHONPATH. */
static bool ask_python(char library[PATH_MAX])
{
    /* NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the command is constant */
    FILE *paths = popen("python3 -c 'import sys; print(*sys.path, sep=\"\\n\")' "
                        "</dev/null 2>/dev/null",
                        "r");
    if (!paths)
        return false;
    bool found = false;
    for (char line[PATH_MAX]; fgets(line, sizeof line, paths);) {
        line[strcspn(line, "\n")] = '\0';
        found = found || find_below(line, IN_PACKAGES, library);
    }
    pclose(paths);
    return found;
}

static int find_given(const char *given, char library[PATH_MAX])
{
    struct stat info;
    if (stat(given, &info) != 0 || !realpath(given, library)) {
        cli_error("--tracer %s: %s; name " LIBRARY ", or the environment that holds it", given,
                  strerror(errno));
        return CLI_FAILED;
    }
    if (S_ISDIR(info.st_mode) && !find_below(given, IN_ANY_FOLDER, library)) {
        cli_error("--tracer %s holds no " LIBRARY "; install it there with 'pip install dftracer'",
                  given);
        return CLI_FAILED;
    }
    return CLI_DONE;
}

/* The dynamic loader would only complain, and let the command run untraced. */
static int check_loadable(const char *library)
{
    if (strpbrk(library, " :")) {
        cli_error("cannot preload %s, since LD_PRELOAD allows no space or colon in a path; "
                  "install the tracer elsewhere",
                  library);
        return CLI_FAILED;
    }
    FILE *file = fopen(library, "rbe");
    if (!file) {
        cli_error("cannot read %s: %s", library, strerror(errno));
        return CLI_FAILED;
    }
    char magic[4];
    bool is_elf = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "\177ELF", 4) == 0;
    fclose(file);
    if (!is_elf)
        cli_error("%s is no shared library; give --tracer the path of " LIBRARY, library);
    return is_elf ? CLI_DONE : CLI_FAILED;
}

int record_find_tracer(const char *given, const char *program, char library[PATH_MAX])
{
    if (given) {
        int code = find_given(given, library);
        return code == CLI_DONE ? check_loadable(library) : code;
    }
    if (find_beside(program, library) ||
        find_below(getenv("VIRTUAL_ENV"), IN_ANY_FOLDER, library) ||
        find_below(getenv("CONDA_PREFIX"), IN_ANY_FOLDER, library) || ask_python(library) ||
        find_beside_pfw(library))
        return check_loadable(library);
    cli_error("DFTracer is not in this Python environment; install it with 'pip install dftracer', "
              "or name another environment or " LIBRARY " with --tracer");
    return CLI_FAILED;
}

/* Keeps the user's other libraries, and keeps them first, as a sanitizer requires. Drops any other
 * copy of the tracer, which would record each call twice. */
static bool set_preload(const char *library)
{
    const char *rest = getenv("LD_PRELOAD");
    if (!rest)
        rest = "";
    size_t capacity = strlen(rest) + strlen(library) + 2, used = 0;
    char *list = malloc(capacity);
    if (!list)
        return false;
    while (*(rest += strspn(rest, " :"))) {
        size_t size = strcspn(rest, " :");
        if (!memmem(rest, size, "libdftracer_preload", strlen("libdftracer_preload")))
            used += (size_t)snprintf(list + used, capacity - used, "%.*s:", (int)size, rest);
        rest += size;
    }
    snprintf(list + used, capacity - used, "%s", library);
    bool ok = setenv("LD_PRELOAD", list, 1) == 0;
    free(list);
    return ok;
}

int record_set_environment(const char *library, const record_folder *folder)
{
    char prefix[sizeof folder->path + sizeof folder->prefix];
    snprintf(prefix, sizeof prefix, "%s/%s", folder->path, folder->prefix);
    /* Only "all" takes in relative paths. PRELOAD also keeps an annotated program from
     * intercepting calls a second time. */
    bool ok =
        setenv("DFTRACER_ENABLE", "1", 1) == 0 && setenv("DFTRACER_INC_METADATA", "1", 1) == 0 &&
        setenv("DFTRACER_LOG_FILE", prefix, 1) == 0 && setenv("DFTRACER_DATA_DIR", "all", 0) == 0 &&
        setenv("DFTRACER_INIT", "PRELOAD", 1) == 0 && set_preload(library);
    return ok ? CLI_DONE : cli_out_of_memory();
}
