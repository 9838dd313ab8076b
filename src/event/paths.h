/* paths.h - a file's identity: its normalised path, and where that lies. */
#ifndef PFW_EVENT_PATHS_H
#define PFW_EVENT_PATHS_H

#include "event/job.h"

typedef enum {
    PFW_APPLICATION,
    PFW_TEMPORARY,
    PFW_SHARED_MEMORY,
    PFW_SYSTEM,
    PFW_SCOPES
} pfw_scope;

extern const char *const pfw_scope_names[PFW_SCOPES];

/* Words that spaces separate. A directory stands for all that is under it too. */
typedef struct {
    pfw_scope scope;
    const char *directories, *patterns;
} pfw_built_in_scope;

enum { PFW_SCOPE_RULES = 4 };
extern const pfw_built_in_scope pfw_scope_rules[PFW_SCOPE_RULES]; /* in the order of trying */

/* Replaces the content of `out` with a name resolved against a folder, which may be empty. Only a
 * leading ".." is resolved: the folder has no links in it, but the name may. */
void pfw_normalize_path(pfw_text folder, pfw_text name, pfw_buf *out);

/* The same for a name that a process gave at some time. process may be NULL. */
void pfw_resolve_name(const pfw_job_model *job, const pfw_job_process *process, pfw_text name,
                      int64_t time, pfw_buf *out);

/* Applies the renames from `time` on, of the file or of a directory above it. */
void pfw_follow_renames(const pfw_job_model *job, int64_t time, pfw_buf *path);

/* A leading part of a normalised path; its data is NULL for a relative one. */
pfw_text pfw_mount_of(const pfw_job_model *job, pfw_text path);

pfw_scope pfw_scope_of(pfw_text path);

/* `path`, under a name that no recorded arg hides. */
#define PFW_PATH_FIELD "pfwkit_path"

/* Derived fields. They need PFW_NEEDS_OF_PATH. */
enum { PFW_NEEDS_OF_PATH = PFW_NEEDS_OF_JOB | PFW_NEED_FILE_NAMES };

pfw_binding pfw_bind_file_path(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_directory(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_mount(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_scope(pfw_events *events, const pfw_shape *shape);

#endif
