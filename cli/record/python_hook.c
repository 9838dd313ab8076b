/* python_hook.c - puts sitecustomize.py on the command's PYTHONPATH. That file says why. */
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "record.h"

static const unsigned char source[] = {
#include <sitecustomize.inc>
};

static bool write_source(const char *directory)
{
    char path[PATH_MAX + sizeof "/sitecustomize.py"];
    snprintf(path, sizeof path, "%s/sitecustomize.py", directory);
    FILE *file = fopen(path, "wxe");
    if (!file)
        return false;
    bool written = fwrite(source, sizeof source, 1, file) == 1;
    return fclose(file) == 0 && written;
}

static bool add_to_path(const char *directory)
{
    const char *rest = getenv("PYTHONPATH");
    char *list;
    if (asprintf(&list, "%s%s%s", directory, rest && *rest ? ":" : "", rest ? rest : "") < 0)
        return false;
    bool ok = setenv("PYTHONPATH", list, 1) == 0;
    free(list);
    return ok;
}

/* Not in the run folder, which others may be able to write to. */
int record_hook_install(record_hook *hook)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || *parent != '/' || strchr(parent, ':'))
        parent = "/tmp";
    snprintf(hook->directory, sizeof hook->directory, "%s/pfw-record-XXXXXX", parent);
    bool made = mkdtemp(hook->directory);
    if (made && write_source(hook->directory) && add_to_path(hook->directory))
        return CLI_DONE;
    cli_error("cannot write %s: %s; set TMPDIR to another folder", hook->directory,
              strerror(errno));
    if (made)
        record_hook_remove(hook);
    return CLI_FAILED;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

void record_hook_remove(const record_hook *hook)
{
    enum { OPEN_DIRECTORIES = 2 }; /* Python adds __pycache__ */
    (void)nftw(hook->directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}
