/*
 * inject.c - a library for LD_PRELOAD that makes one call fail.
 *
 *   PFW_FAULT=KIND:N   the Nth call of a kind (alloc, read, write, sync, rename) fails; 0 is none
 *   PFW_FAULT=own:N    as alloc, but only the program's own calls count
 *   PFW_FAULT=flock:0  flock always succeeds, as if each process were on a node of its own
 *   PFW_FAULT=tasks:N  only N threads can be started and not yet joined
 *   PFW_FAULT_LOG=PATH gets, at exit, the number of such calls and of the blocks that the
 *                      program itself allocated and did not free
 *
 * Allocations of RocksDB never fail here: it aborts, and its C API offers no way to prevent that.
 */
#undef _FILE_OFFSET_BITS /* so that pread and pread64 are two functions */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

enum { MOST_RANGES = 256, MOST_BLOCKS = 1 << 16 };

typedef enum { SPARED, LIBRARY, PROGRAM } origin;

static struct {
    uintptr_t start, end;
    origin origin;
} ranges[MOST_RANGES];
static size_t range_count;

static const char *fault = ""; /* until the constructor has run, nothing fails */
static long failing_call;
static atomic_long calls;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks[MOST_BLOCKS];
static size_t block_count;

static int add_ranges(struct dl_phdr_info *object, size_t size, void *unused)
{
    static const char *const libraries[] = {"/libc.so",    "/libzstd", "/liblz4",   "/libz.so",
                                            "/libdeflate", "/libisal", "/libxxhash"};
    (void)size;
    (void)unused;
    origin whose = *object->dlpi_name ? SPARED : PROGRAM;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (strstr(object->dlpi_name, libraries[i]))
            whose = LIBRARY;
    for (int i = 0; i < object->dlpi_phnum && range_count < MOST_RANGES; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X))
            continue;
        ranges[range_count].start = object->dlpi_addr + part->p_vaddr;
        ranges[range_count].end = ranges[range_count].start + part->p_memsz;
        ranges[range_count++].origin = whose;
    }
    return 0;
}

__attribute__((constructor)) static void start(void)
{
    const char *given = getenv("PFW_FAULT");
    if (!given || !strchr(given, ':'))
        return;
    dl_iterate_phdr(add_ranges, NULL);
    failing_call = strtol(strchr(given, ':') + 1, NULL, 10);
    fault = given;
}

__attribute__((destructor)) static void finish(void)
{
    long count = calls;
    const char *path = getenv("PFW_FAULT_LOG");
    fault = "";
    FILE *log = path ? fopen(path, "w") : NULL;
    if (log && (fprintf(log, "%ld %zu\n", count, block_count) < 0 || fclose(log) != 0))
        abort();
}

static bool fails(const char *kind, int error)
{
    if (strncmp(fault, kind, strlen(kind)) != 0 || ++calls != failing_call)
        return false;
    errno = error;
    return true;
}

static origin origin_of(const void *caller)
{
    for (size_t i = 0; i < range_count; i++)
        if ((uintptr_t)caller >= ranges[i].start && (uintptr_t)caller < ranges[i].end)
            return ranges[i].origin;
    return SPARED;
}

static bool allocation_fails(const void *caller)
{
    if (origin_of(caller) == PROGRAM && fails("own", ENOMEM))
        return true;
    /* glibc aborts if it cannot register the destructor of a C++ thread_local. */
    Dl_info symbol;
    return origin_of(caller) != SPARED && fails("alloc", ENOMEM) &&
           !(dladdr(caller, &symbol) && symbol.dli_sname &&
             strstr(symbol.dli_sname, "thread_atexit"));
}

static void *remember(void *block, const void *caller)
{
    if (!block || origin_of(caller) != PROGRAM)
        return block;
    pthread_mutex_lock(&lock);
    if (block_count == MOST_BLOCKS)
        abort();
    blocks[block_count++] = block;
    pthread_mutex_unlock(&lock);
    return block;
}

static void forget(uintptr_t block)
{
    pthread_mutex_lock(&lock);
    for (size_t i = block_count; block && i-- > 0;) {
        if ((uintptr_t)blocks[i] == block) {
            blocks[i] = blocks[--block_count];
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

/* glibc's own names for its allocator. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

EXPORT void *malloc(size_t size)
{
    return allocation_fails(CALLER) ? NULL : remember(__libc_malloc(size), CALLER);
}

EXPORT void *calloc(size_t count, size_t size)
{
    return allocation_fails(CALLER) ? NULL : remember(__libc_calloc(count, size), CALLER);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return allocation_fails(CALLER) ? NULL : remember(__libc_memalign(alignment, size), CALLER);
}

EXPORT void *realloc(void *block, size_t size)
{
    if (allocation_fails(CALLER))
        return NULL;
    forget((uintptr_t)block);
    return remember(__libc_realloc(block, size), CALLER);
}

EXPORT void free(void *block)
{
    forget((uintptr_t)block);
    __libc_free(block);
}

EXPORT ssize_t read(int fd, void *to, size_t size)
{
    return fails("read", EIO) ? -1 : syscall(SYS_read, fd, to, size);
}

EXPORT ssize_t pread(int fd, void *to, size_t size, off_t offset)
{
    return fails("read", EIO) ? -1 : syscall(SYS_pread64, fd, to, size, offset);
}

EXPORT ssize_t pread64(int fd, void *to, size_t size, off64_t offset)
{
    return pread(fd, to, size, offset);
}

EXPORT ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    return fails("write", ENOSPC) ? -1 : syscall(SYS_pwrite64, fd, data, size, offset);
}

EXPORT ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    return pwrite(fd, data, size, offset);
}

EXPORT ssize_t write(int fd, const void *data, size_t size)
{
    return fails("write", ENOSPC) ? -1 : syscall(SYS_write, fd, data, size);
}

EXPORT int fsync(int fd)
{
    return fails("sync", EIO) ? -1 : (int)syscall(SYS_fsync, fd);
}

EXPORT int fdatasync(int fd)
{
    return fails("sync", EIO) ? -1 : (int)syscall(SYS_fdatasync, fd);
}

EXPORT int rename(const char *from, const char *to)
{
    return fails("rename", EIO) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

EXPORT int flock(int fd, int operation)
{
    if (strncmp(fault, "flock", strlen("flock")) != 0)
        return (int)syscall(SYS_flock, fd, operation);
    calls++;
    return 0;
}

static atomic_long tasks;

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    __typeof__(pthread_create) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_create");
    if (++tasks > failing_call && strncmp(fault, "tasks", strlen("tasks")) == 0) {
        tasks--;
        calls++;
        return EAGAIN;
    }
    return real(thread, attributes, run, argument);
}

EXPORT int pthread_join(pthread_t thread, void **result)
{
    __typeof__(pthread_join) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_join");
    int failure = real(thread, result);
    tasks--;
    return failure;
}
