#include "base/access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"

static const pfw_audience nobody_else = {.readers = PFW_OWNER_ONLY};

/* ---- POSIX ACLs, as Linux stores them ---- */

#define ACL_ATTRIBUTE "system.posix_acl_access"

enum { ACL_VERSION = 2, MOST_ACL_ENTRIES = 128 };
enum { FILE_OWNER = 1, NAMED_USER = 2, FILE_GROUP = 4, NAMED_GROUP = 8, MASK = 16, OTHERS = 32 };

typedef struct {
    uint32_t version;
    struct {
        uint16_t tag, bits;
        uint32_t id;
    } entries[MOST_ACL_ENTRIES];
} acl;

/* Who has one permission, such as S_IROTH, by the mode and any ACL. */
typedef struct {
    bool group, others;
    bool some_denied, some_granted; /* by name */
    uid_t granted_user;             /* the first such user, whom some_granted leaves out */
} grants;

static grants grants_of(const char *path, mode_t mode, mode_t bit)
{
    grants found = {.group = mode & bit << 3, .others = mode & bit};
    if (!found.group && !found.others)
        return found;
    acl list;
    ssize_t size = getxattr(path, ACL_ATTRIBUTE, &list, sizeof list);
    if (size < 0)
        found.some_denied = found.some_granted = errno != ENODATA && errno != ENOTSUP;
    /* With an ACL, the mode's group bits are a mask over the group and all named entries. */
    bool unmasked = found.group;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *list.entries; i++) {
        unsigned tag = list.entries[i].tag;
        bool granted = unmasked && list.entries[i].bits & bit;
        if (tag == FILE_GROUP)
            found.group = granted;
        else if (tag == NAMED_USER && granted && !found.granted_user)
            found.granted_user = list.entries[i].id;
        else if (tag == NAMED_USER || tag == NAMED_GROUP)
            *(granted ? &found.some_granted : &found.some_denied) = true;
    }
    return found;
}

/* ---- Audiences ---- */

pfw_audience pfw_audience_of_both(pfw_audience a, pfw_audience b)
{
    if (a.readers == PFW_EVERYONE || b.readers == PFW_EVERYONE)
        return a.readers == PFW_EVERYONE ? b : a;
    bool same_group =
        a.readers == PFW_ONE_GROUP && b.readers == PFW_ONE_GROUP && a.group == b.group;
    return (pfw_audience){.readers = same_group ? PFW_ONE_GROUP : PFW_OWNER_ONLY,
                          .group = a.group,
                          .owner = a.owner == b.owner ? a.owner : 0};
}

static pfw_audience surely_granted(const char *path, const struct stat *info, mode_t bit)
{
    grants found = grants_of(path, info->st_mode, bit);
    pfw_readers readers = !found.group || found.some_denied ? PFW_OWNER_ONLY
                          : found.others                    ? PFW_EVERYONE
                                                            : PFW_ONE_GROUP;
    return (pfw_audience){readers, info->st_gid, info->st_uid};
}

static bool is_at_or_above(const char *directory, const char *place)
{
    size_t size = strlen(directory);
    return strncmp(directory, place, size) == 0 && (!place[size] || place[size] == '/');
}

/* Those who can get through to a directory, which is cut down on the way. */
static pfw_audience audience_of_route(char *real, const char *place)
{
    pfw_audience audience = {0};
    for (char *slash; !is_at_or_above(real, place) && (slash = strrchr(real, '/')); *slash = '\0') {
        struct stat info;
        if (stat(real, &info) != 0)
            return nobody_else;
        audience = pfw_audience_of_both(audience, surely_granted(real, &info, S_IXOTH));
    }
    return audience;
}

void pfw_access_check_init(pfw_access_check *check, const char *place)
{
    *check = (pfw_access_check){.lock = PTHREAD_MUTEX_INITIALIZER};
    place = pfw_arena_copy(&check->routes.arena, pfw_text_of(place)).data;
    check->place = place ? place : "/"; /* which errs on the narrow side */
}

void pfw_access_check_free(pfw_access_check *check)
{
    pthread_mutex_destroy(&check->lock);
    pfw_map_free(&check->routes);
}

pfw_audience pfw_audience_of_folder(pfw_access_check *check, const char *path)
{
    char directory[PATH_MAX], real[PATH_MAX];
    if (!pfw_directory_of(path, directory))
        return nobody_else;
    pthread_mutex_lock(&check->lock);
    size_t before = check->routes.count;
    pfw_entry *entry = pfw_map_put(&check->routes, pfw_text_of(directory), sizeof(pfw_audience));
    if (entry && check->routes.count > before)
        *PFW_VALUE(entry, pfw_audience) =
            realpath(directory, real) ? audience_of_route(real, check->place) : nobody_else;
    pfw_audience route = entry ? *PFW_VALUE(entry, pfw_audience) : nobody_else;
    pthread_mutex_unlock(&check->lock);
    return route;
}

pfw_audience pfw_audience_of_file(pfw_access_check *check, const char *path)
{
    char target[PATH_MAX];
    struct stat info;
    if (lstat(path, &info) != 0 ||
        (S_ISLNK(info.st_mode) && (!(path = realpath(path, target)) || stat(path, &info) != 0)))
        return nobody_else;
    return pfw_audience_of_both(pfw_audience_of_folder(check, path),
                                surely_granted(path, &info, S_IROTH));
}

bool pfw_audience_of_directory(const char *path, pfw_audience *audience)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return false;
    grants found = grants_of(path, info.st_mode, S_IXOTH);
    /* An audience has room for one user, so the maker and a keeper must be one, or us. */
    bool is_ours = info.st_uid == geteuid() || info.st_uid == 0;
    bool has_two_users = found.granted_user && !is_ours && !found.group;
    *audience =
        (pfw_audience){.readers = found.others || found.some_granted || has_two_users ? PFW_EVERYONE
                                  : found.group ? PFW_ONE_GROUP
                                                : PFW_OWNER_ONLY,
                       .group = info.st_gid,
                       .owner = found.granted_user ? found.granted_user : info.st_uid};
    return true;
}

bool pfw_audience_covers(pfw_audience outer, pfw_audience inner)
{
    if (outer.readers == PFW_EVERYONE)
        return true;
    if (inner.readers == PFW_OWNER_ONLY)
        return inner.owner == outer.owner || inner.owner == geteuid() || inner.owner == 0;
    return inner.readers == PFW_ONE_GROUP && outer.readers == PFW_ONE_GROUP &&
           inner.group == outer.group;
}

/* ---- Making files ---- */

/* The umask call cannot read it without changing it, which other threads would notice. */
static mode_t current_umask(void)
{
    static const char label[] = "Umask:";
    pfw_buf status = {0};
    const char *at = pfw_read_file("/proc/self/status", 1 << 20, &status, NULL) == PFW_OK
                         ? strstr(pfw_buf_terminate(&status), label)
                         : NULL;
    mode_t mask = at ? (mode_t)strtoul(at + strlen(label), NULL, 8) : 077;
    pfw_buf_free(&status);
    return mask;
}

static bool drop_acl(int fd)
{
    return fremovexattr(fd, ACL_ATTRIBUTE) == 0 || errno == ENODATA || errno == ENOTSUP;
}

int pfw_create_in_place_of(const char *path, const char *replaced, pfw_audience audience)
{
    struct stat old;
    mode_t mode = 0666;
    if (stat(replaced, &old) == 0) {
        mode = old.st_mode & 0777;
        audience = pfw_audience_of_both(audience, surely_granted(replaced, &old, S_IROTH));
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  (audience.readers == PFW_EVERYONE ? mode : mode & 0700) | 0600);
    /* If the file cannot be handed to the group, it stays private. */
    if (fd >= 0 && audience.readers == PFW_ONE_GROUP &&
        fchown(fd, (uid_t)-1, audience.group) == 0 && drop_acl(fd))
        (void)fchmod(fd, (mode & 0770 & ~current_umask()) | 0600);
    return fd;
}

void pfw_copy_permissions(const char *from, const char *to, pfw_audience audience)
{
    struct stat info, own;
    int fd = open(to, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && stat(from, &info) == 0 && lstat(from, &own) == 0 && drop_acl(fd)) {
        bool has_group =
            fchown(fd, info.st_uid, info.st_gid) == 0 || fchown(fd, (uid_t)-1, info.st_gid) == 0;
        bool is_for_group =
            audience.readers == PFW_ONE_GROUP && has_group && audience.group == info.st_gid;
        mode_t allowed = audience.readers == PFW_EVERYONE ? (has_group ? 0777 : 0755)
                         : is_for_group                   ? 0770
                                                          : 0700;
        (void)fchmod(fd, info.st_mode & allowed);
        /* The target of a link may rely on its own directories for protection. */
        acl list;
        ssize_t size = getxattr(from, ACL_ATTRIBUTE, &list, sizeof list);
        if (size > 0 && has_group && !S_ISLNK(own.st_mode))
            (void)fsetxattr(fd, ACL_ATTRIBUTE, &list, (size_t)size, 0);
    }
    if (fd >= 0)
        close(fd);
}

pfw_permissions pfw_permissions_under(const struct stat *parent, pfw_audience audience)
{
    /* In a sticky directory, those who may add files may not change those of others. */
    mode_t mode = parent->st_mode & (parent->st_mode & S_ISVTX ? 02055 : 02077);
    gid_t group = audience.readers == PFW_ONE_GROUP ? audience.group : parent->st_gid;
    bool can_give = geteuid() == 0 || group == getegid() || group_member(group) ||
                    (group == parent->st_gid && parent->st_mode & S_ISGID);
    if (!can_give || group != parent->st_gid) /* the new group gets what others have */
        mode = (mode & 07) << 3 | (mode & 07);
    if (audience.readers != PFW_EVERYONE)
        mode &= audience.readers == PFW_ONE_GROUP && can_give ? 02070 : 0;
    bool parent_owner_reads = audience.readers == PFW_EVERYONE || audience.owner == parent->st_uid;
    return (pfw_permissions){.mode = mode | 0700,
                             .group = can_give ? group : getegid(),
                             .keeper = parent_owner_reads ? parent->st_uid : 0,
                             .restricted = audience.readers != PFW_EVERYONE};
}

/* Gives one more user what the owner has. A file system without ACLs has only the mode. */
static void add_keeper(int fd, mode_t mode, uid_t keeper)
{
    uint16_t owner = mode >> 6 & 7, group = mode >> 3 & 7, others = mode & 7;
    const uint32_t no_id = UINT32_MAX;
    acl list = {ACL_VERSION,
                {{FILE_OWNER, owner, no_id},
                 {NAMED_USER, owner, keeper},
                 {FILE_GROUP, group, no_id},
                 {MASK, owner | group, no_id},
                 {OTHERS, others, no_id}}};
    (void)fsetxattr(fd, ACL_ATTRIBUTE, &list, sizeof list.version + 5 * sizeof *list.entries, 0);
}

int pfw_set_permissions(int fd, const pfw_permissions *permissions)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return errno;
    mode_t mode = permissions->mode & (S_ISDIR(info.st_mode) ? 02777 : 0666);
    uid_t owner = geteuid() == 0 ? permissions->keeper : info.st_uid;
    /* Narrow first, so that no group has for a moment what was meant for another. */
    if (info.st_gid != permissions->group && fchmod(fd, mode & 0700) != 0)
        return errno;
    if ((info.st_uid != owner || info.st_gid != permissions->group) &&
        fchown(fd, owner, permissions->group) != 0)
        mode &= permissions->restricted ? 0700 : 0707;
    if ((permissions->restricted && !drop_acl(fd)) || fchmod(fd, mode) != 0)
        return errno;
    if (permissions->keeper && permissions->keeper != owner && (mode & 06) != 06)
        add_keeper(fd, mode, permissions->keeper);
    return 0;
}
