/* Two threads answer queries, and read an index block from the disk for each. The twin keeps the
 * blocks that it has read. The main thread only joins. */
#include <pthread.h>

#include "common.h"

enum { THREADS = 2, BLOCKS = 8, BLOCK = 4 * MIB, QUERIES = 400 };

static bool keep_blocks;

static void *serve(void *seed)
{
    int fd = open("index.bin", O_RDONLY | O_DIRECT);
    char *blocks = aligned_alloc(4 * KIB, (size_t)BLOCKS * BLOCK);
    check(fd >= 0 && blocks, "index.bin");
    bool loaded[BLOCKS] = {0};
    for (int query = 0; query < QUERIES; query++) {
        int block = rand_r(seed) % BLOCKS;
        off_t at = (off_t)block * BLOCK;
        if (!loaded[block])
            check(pread(fd, blocks + at, BLOCK, at) == BLOCK, "pread");
        loaded[block] = keep_blocks;
        compute_ms(0.3);
    }
    free(blocks);
    close(fd);
    return NULL;
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare")) {
        static char block[BLOCK];
        memset(block, 'k', sizeof block);
        int fd = create("index.bin", 0);
        for (int i = 0; i < BLOCKS; i++)
            put(fd, block, sizeof block);
        return fsync(fd) != 0;
    }
    keep_blocks = mode_is(argc, argv, "fixed");
    pthread_t threads[THREADS];
    unsigned seeds[THREADS] = {1, 2};
    for (int i = 0; i < THREADS; i++)
        check(pthread_create(&threads[i], NULL, serve, &seeds[i]) == 0, "pthread_create");
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
