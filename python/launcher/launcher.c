/*
 * launcher.c - what a wheel installs as pfw and under each dftracer_* name.
 *
 * A wheel holds no links, and a program in bin/ cannot name the libraries bundled
 * in site-packages, whose path depends on Python's version. So the real program
 * lives inside the package, and this one, which needs only libc, becomes it.
 */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* From bin/: an environment or prefix, Debian's system packages, and `pip --target`. */
#define PLACES "/../{lib*/{python3*,python}/*-packages,lib/python,.}/pfwkit/libexec/pfw"

static bool find_own_directory(char directory[PATH_MAX])
{
    ssize_t size = readlink("/proc/self/exe", directory, PATH_MAX);
    char *slash = size > 0 ? memrchr(directory, '/', (size_t)size) : NULL;
    if (slash)
        *slash = '\0';
    return slash;
}

/* Several Pythons may share a prefix. The last install wrote this file, so it wins. */
static const char *newest(const glob_t *found)
{
    const char *best = NULL;
    time_t best_time = 0;
    for (size_t i = 0; i < found->gl_pathc; i++) {
        struct stat info;
        if (stat(found->gl_pathv[i], &info) == 0 && (!best || info.st_ctime > best_time)) {
            best = found->gl_pathv[i];
            best_time = info.st_ctime;
        }
    }
    return best;
}

static const char *find_program(const char *directory, glob_t *found)
{
    char pattern[2 * (size_t)PATH_MAX + sizeof PLACES];
    char *end = pattern;
    for (const char *p = directory; *p; p++) {
        if (strchr("\\*?[]{},", *p))
            *end++ = '\\';
        *end++ = *p;
    }
    memcpy(end, PLACES, sizeof PLACES);
    return glob(pattern, GLOB_BRACE, NULL, found) == 0 ? newest(found) : NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    char directory[PATH_MAX];
    if (!find_own_directory(directory)) {
        fputs("pfw: cannot read /proc/self/exe\n", stderr);
        return 1;
    }
    glob_t found;
    const char *program = find_program(directory, &found);
    if (!program) {
        fprintf(stderr,
                "pfw: the pfwkit package is not installed beside %s; install it again, and link "
                "to this command instead of copying it\n",
                directory);
        return 1;
    }
    /* pfw-NAME commands are installed here, not beside the real program. */
    if (setenv("PFW_COMMAND_DIR", directory, 1) == 0)
        execv(program, argv);
    fprintf(stderr, "pfw: cannot run %s: %s\n", program, strerror(errno));
    return 1;
}
