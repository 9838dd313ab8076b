/*
 * access.h - who may read a trace, and so what is made from it.
 *
 * An *audience* is what mode bits can say exactly: everyone, one group, or the
 * owner alone. That of a trace errs on the narrow side, and that of a store on the
 * wide one, so a doubt never leaks.
 */
#ifndef PFW_BASE_ACCESS_H
#define PFW_BASE_ACCESS_H

#include <pthread.h>
#include <sys/stat.h>

#include "base/map.h"

typedef enum { PFW_EVERYONE, PFW_ONE_GROUP, PFW_OWNER_ONLY } pfw_readers;

/* A zeroed one is everyone. */
typedef struct {
    pfw_readers readers;
    gid_t group; /* of PFW_ONE_GROUP */
    uid_t owner; /* a user who is surely among the readers; root if no other is known */
} pfw_audience;

/* Those who are in both. */
pfw_audience pfw_audience_of_both(pfw_audience a, pfw_audience b);

/* Finds the audiences of files, for something that is kept in one place. Threads may share it. */
typedef struct {
    const char *place;
    pthread_mutex_t lock;
    pfw_map routes; /* of pfw_audience, by directory */
} pfw_access_check;

/* `place` is the real path of a directory, and is copied. */
void pfw_access_check_init(pfw_access_check *check, const char *place);
void pfw_access_check_free(pfw_access_check *check);

/* Those who can open a file, among those who can reach the place. Every directory above the file
 * counts, unless it is above the place too. */
pfw_audience pfw_audience_of_file(pfw_access_check *check, const char *path);

/* The same for a file that is no link, and whose own permissions shut nobody out. */
pfw_audience pfw_audience_of_folder(pfw_access_check *check, const char *path);

/* Those who may be able to enter a directory. False if it cannot be looked at. */
bool pfw_audience_of_directory(const char *path, pfw_audience *audience);

/* Whether everyone in `inner` is in `outer`, or is the user of this process. */
bool pfw_audience_covers(pfw_audience outer, pfw_audience inner);

/* Creates a new file, for writing, that at no moment can be read from outside the audience. If a
 * file is at `replaced`, it is no more readable than that either. Returns -1 and sets errno if it
 * cannot. */
int pfw_create_in_place_of(const char *path, const char *replaced, pfw_audience audience);

/* Gives a private file the owner, group, mode and ACL of another, as gzip does, as far as that is
 * possible and lets no more users read it. */
void pfw_copy_permissions(const char *from, const char *to, pfw_audience audience);

/* The permissions of a directory. A file takes them without the search bits. */
typedef struct {
    mode_t mode;
    gid_t group;
    uid_t keeper;    /* may change and delete it, whoever made it; root needs nothing for that */
    bool restricted; /* no inherited ACL may add readers */
} pfw_permissions;

/* Those of a new directory inside `parent`, narrowed to an audience. */
pfw_permissions pfw_permissions_under(const struct stat *parent, pfw_audience audience);

/* Returns 0 or an errno value. Only a file's owner, or root, succeeds. */
int pfw_set_permissions(int fd, const pfw_permissions *permissions);

#endif
