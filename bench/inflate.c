/*
 * inflate.c - the benchmark's yardstick: inflates gzip files with ISA-L, checks
 * their CRCs, and does nothing else.
 *
 *   bench-inflate THREADS BUFFER_BYTES FILE...
 *
 * Each thread streams whole files through one output buffer. Prints the total
 * number of bytes that came out.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <isa-l/igzip_lib.h>

enum { INPUT_BYTES = 128 * 1024, MAX_THREADS = 256, MAX_BUFFER_BYTES = 1 << 30 };

typedef struct {
    char **paths;
    int path_count;
    uint32_t buffer_bytes;
    atomic_int next_path;
    _Atomic uint64_t inflated_bytes;
} workload;

typedef struct {
    struct inflate_state state;
    uint8_t input[INPUT_BYTES];
    uint8_t output[];
} inflater;

static _Noreturn void die(const char *subject, const char *problem)
{
    fprintf(stderr, "bench-inflate: %s: %s\n", subject, problem);
    _Exit(1);
}

static uint64_t inflate_file(inflater *z, uint32_t buffer_bytes, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        die(path, "cannot open");
    struct inflate_state *state = &z->state;
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;

    uint64_t total = 0;
    for (;;) {
        if (state->avail_in == 0 && !feof(file)) {
            state->next_in = z->input;
            state->avail_in = (uint32_t)fread(z->input, 1, INPUT_BYTES, file);
            if (ferror(file))
                die(path, "cannot read");
        }
        int input_ended = state->avail_in == 0;
        if (state->block_state == ISAL_BLOCK_FINISH) {
            if (input_ended)
                break;
            isal_inflate_reset(state); /* another member follows */
        }
        state->next_out = z->output;
        state->avail_out = buffer_bytes;
        if (isal_inflate(state) != ISAL_DECOMP_OK)
            die(path, "damaged, or not gzip");
        uint32_t produced = buffer_bytes - state->avail_out;
        if (input_ended && produced == 0 && state->block_state != ISAL_BLOCK_FINISH)
            die(path, "cut short");
        total += produced;
    }
    fclose(file);
    return total;
}

static void *inflate_files(void *shared)
{
    workload *work = shared;
    inflater *z = malloc(sizeof *z + work->buffer_bytes);
    if (!z)
        die("buffers", "out of memory");
    for (int i = work->next_path++; i < work->path_count; i = work->next_path++)
        work->inflated_bytes += inflate_file(z, work->buffer_bytes, work->paths[i]);
    free(z);
    return NULL;
}

static uint32_t read_number(const char *text, uint32_t max)
{
    char *end = NULL;
    unsigned long number = strtoul(text, &end, 10);
    if (*end || number < 1 || number > max)
        die(text, "not a number in range");
    return (uint32_t)number;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        die("usage", "bench-inflate THREADS BUFFER_BYTES FILE...");
    uint32_t thread_count = read_number(argv[1], MAX_THREADS);
    workload work = {.paths = argv + 3,
                     .path_count = argc - 3,
                     .buffer_bytes = read_number(argv[2], MAX_BUFFER_BYTES)};

    pthread_t threads[MAX_THREADS];
    for (uint32_t i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, inflate_files, &work) != 0)
            die("threads", "cannot start");
    for (uint32_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);

    if (printf("%" PRIu64 "\n", (uint64_t)work.inflated_bytes) < 0 || fflush(stdout) != 0)
        die("standard output", "cannot write");
    return 0;
}
