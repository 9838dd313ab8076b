/*
 * job.c - data loading, compute and checkpoints, with log-normal durations.
 *
 * As in DFTracer, a span takes its id when it begins and is written when it
 * ends, so children come before their parents. Benchmarks depend on the exact
 * text for a seed: the order of the random draws must not change.
 */
#include "generate/job.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/hash.h"

enum {
    DATASET_FILES = 8192,
    RANKS_PER_HOST = 4,
    BATCH_SIZE = 4,
    STEPS_PER_EPOCH = 1000,
    STEPS_PER_LOG = 5,
    STEPS_PER_CHECKPOINT = 250,
    READ_BYTES = 262144,
    MAX_DEPTH = 8,
    RESERVED_RECORDS = 200, /* more than one step and the closing spans can write */
};

typedef struct {
    int64_t id, start;
} span;

typedef struct {
    pfw_line_sink sink;
    void *sink_state;
    bool stopped;
    uint64_t rng, hhash, log_hash;
    int64_t now, next_id, written;
    int rank, pid, depth;
    span stack[MAX_DEPTH];
    bool announced[DATASET_FILES];
} tracer;

static uint64_t hash_text(const char *s)
{
    uint64_t h = 0;
    while (*s)
        h = pfw_mix(h + (unsigned char)*s++);
    return h;
}

static uint64_t random_bits(tracer *t)
{
    return pfw_mix(t->rng += 0x9e3779b97f4a7c15U);
}
static double uniform(tracer *t)
{
    return ((double)(random_bits(t) >> 12) + 0.5) * 0x1p-52;
}

/* Advances the clock by a log-normal number of microseconds. */
static void elapse(tracer *t, double median, double sigma)
{
    double radius = sqrt(-2 * log(uniform(t)));
    t->now += llround(median * exp(sigma * radius * cos(6.283185307179586 * uniform(t))));
}

static void write_record(tracer *t, const char *line)
{
    t->stopped = t->stopped || !t->sink(t->sink_state, pfw_text_of(line));
    t->written++;
}

/* Writes an HH (host), FH (file) or SH (string) record and returns the hash. */
static uint64_t announce(tracer *t, const char *kind, const char *text)
{
    char line[512];
    (void)snprintf(line, sizeof line,
                   "{\"id\":%" PRId64
                   ",\"name\":\"%s\",\"cat\":\"dftracer\",\"pid\":%d,\"tid\":%d,\"ph\":\"M\","
                   "\"args\":{\"hhash\":\"%016" PRIx64 "\",\"name\":\"%s\",\"value\":\"%016" PRIx64
                   "\"}}\n",
                   t->next_id++, kind, t->pid, t->pid, t->hhash, text, hash_text(text));
    write_record(t, line);
    return hash_text(text);
}

static void begin(tracer *t)
{
    elapse(t, 14, 0.35); /* application time between traced calls */
    t->stack[t->depth++] = (span){t->next_id++, t->now};
}

/* Ends the innermost span after its own work. fmt gives extra args, each with a trailing comma. */
PFW_PRINTF(6)
static void end(tracer *t, const char *cat, const char *name, double median, double sigma,
                const char *fmt, ...)
{
    char args[256], line[640];
    va_list ap;
    va_start(ap, fmt);
    (void)vsnprintf(args, sizeof args, fmt, ap);
    va_end(ap);
    elapse(t, median, sigma);
    span closed = t->stack[--t->depth];
    int64_t parent = t->depth ? t->stack[t->depth - 1].id : -1;
    (void)snprintf(line, sizeof line,
                   "{\"id\":%" PRId64
                   ",\"name\":\"%s\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64
                   ",\"dur\":%" PRId64 ",\"ph\":\"X\",\"args\":{\"hhash\":\"%016" PRIx64
                   "\",\"p_idx\":%" PRId64 ",%s\"level\":%d}}\n",
                   closed.id, name, cat, t->pid, t->pid, closed.start, t->now - closed.start,
                   t->hhash, parent, args, t->depth + 1);
    write_record(t, line);
}

#define LEAF(t, ...) (begin(t), end(t, __VA_ARGS__))
#define FHASH "\"fhash\":\"%016" PRIx64 "\","
#define TRANSFER FHASH "\"fd\":%d,\"count\":%d,\"ret\":%d,"

static void read_sample(tracer *t, int epoch, int step)
{
    int index = (int)(random_bits(t) % DATASET_FILES), fd = 19;
    int size = 400000 + (int)(pfw_mix((uint64_t)index) % 1200000);
    char path[64];
    (void)snprintf(path, sizeof path, "/data/unet3d/train/img_%04d_of_%d.npz", index,
                   DATASET_FILES);
    uint64_t file = hash_text(path);
    begin(t);
    if (!t->announced[index])
        announce(t, "FH", path);
    t->announced[index] = true;
    LEAF(t, "POSIX", "open64", 600, 0.6, FHASH "\"flags\":524288,\"ret\":%d,", file, fd);
    LEAF(t, "POSIX", "fstat", 40, 0.5, FHASH "\"fd\":%d,", file, fd);
    LEAF(t, "POSIX", "lseek", 2, 0.4, FHASH "\"fd\":%d,\"offset\":0,\"whence\":0,\"ret\":0,", file,
         fd);
    for (int left = size; left > 0; left -= READ_BYTES)
        LEAF(t, "POSIX", "read", 180, 1.1, TRANSFER, file, fd, READ_BYTES,
             left < READ_BYTES ? left : READ_BYTES);
    LEAF(t, "POSIX", "close", 300, 0.6, FHASH "\"fd\":%d,\"ret\":0,", file, fd);
    end(t, "reader", "NPZReader.read_index", 900, 0.4,
        "\"epoch\":\"%d\",\"step\":\"%d\",\"image_idx\":\"%d\",\"image_size\":\"%d\",", epoch, step,
        index, size);
}

static void log_line(tracer *t)
{
    int bytes = 70 + (int)(random_bits(t) % 20);
    LEAF(t, "STDIO", "fwrite", 6, 0.7, FHASH "\"size\":1,\"count\":%d,\"ret\":%d,", t->log_hash,
         bytes, bytes);
}

static void checkpoint(tracer *t, int epoch, int step)
{
    int fd = 21, block = 4 << 20;
    char path[96];
    (void)snprintf(path, sizeof path, "/data/unet3d/checkpoint/model-%d-%d-%d.pt", epoch, step,
                   t->rank);
    begin(t);
    uint64_t file = announce(t, "FH", path);
    LEAF(t, "POSIX", "open64", 2500, 0.6, FHASH "\"flags\":524865,\"ret\":%d,", file, fd);
    for (int i = 0; i < 64; i++)
        LEAF(t, "POSIX", "write", 3500, 0.8, TRANSFER, file, fd, block, block);
    LEAF(t, "POSIX", "fsync", 150000, 0.9, FHASH "\"fd\":%d,\"ret\":0,", file, fd);
    LEAF(t, "POSIX", "close", 900, 0.6, FHASH "\"fd\":%d,\"ret\":0,", file, fd);
    end(t, "checkpoint", "Checkpoint.save", 5000, 0.3, "\"epoch\":\"%d\",\"format\":\"torch\",",
        epoch);
}

static void train_step(tracer *t, int epoch, int step)
{
    static const char *const rare[] = {"gc.collect", "cuda.empty_cache", "worker.restart"};
    begin(t);
    begin(t);
    for (int i = 0; i < BATCH_SIZE; i++)
        read_sample(t, epoch, step);
    end(t, "data_loader", "fetch", 200, 0.4, "\"step\":\"%d\",", step);
    double loss = 2.5 / sqrt(epoch + (double)step / STEPS_PER_EPOCH) + 0.1 * uniform(t);
    LEAF(t, "compute", "compute", 45000, 0.25, "\"device\":\"cuda:%d\",\"loss\":%.6f,",
         t->rank % RANKS_PER_HOST, loss);
    if (step % STEPS_PER_LOG == 0)
        log_line(t);
    if (step % STEPS_PER_CHECKPOINT == 0)
        checkpoint(t, epoch, step);
    if (random_bits(t) % 5000 == 0) {
        const char *name = rare[random_bits(t) % 3];
        LEAF(t, "runtime", name, 200000, 1.0, "\"reason\":\"memory pressure\",");
    }
    end(t, "pipeline", "step", 60, 0.4, "\"epoch\":\"%d\",\"step\":\"%d\",", epoch, step);
}

static bool has_room(const tracer *t, int64_t events)
{
    return !t->stopped && t->written + RESERVED_RECORDS < events;
}

static void run_job(tracer *t, int64_t events)
{
    char text[64];
    (void)snprintf(text, sizeof text, "node%03d", t->rank / RANKS_PER_HOST);
    t->hhash = hash_text(text);
    announce(t, "HH", text);
    uint64_t command = announce(t, "SH", "python;train.py;workload=unet3d");
    LEAF(t, "dftracer", "start", 0, 0, "\"cmd_hash\":\"%016" PRIx64 "\",\"ppid\":%d,", command,
         t->pid - 1);
    (void)snprintf(text, sizeof text, "/data/unet3d/logs/rank-%d.log", t->rank);
    t->log_hash = announce(t, "FH", text);
    LEAF(t, "STDIO", "fopen", 400, 0.5, FHASH "\"mode\":\"w\",", t->log_hash);
    for (int epoch = 1; has_room(t, events); epoch++) {
        begin(t);
        for (int step = 1; step <= STEPS_PER_EPOCH && has_room(t, events); step++)
            train_step(t, epoch, step);
        end(t, "pipeline", "epoch", 1000, 0.4, "\"epoch\":\"%d\",", epoch);
    }
    while (!t->stopped && t->written + 2 < events)
        log_line(t); /* pad to the exact count */
    LEAF(t, "STDIO", "fclose", 200, 0.5, FHASH, t->log_hash);
    LEAF(t, "dftracer", "end", 0, 0, "\"num_events\":%" PRId64 ",", events);
}

void pfw_simulate_rank(uint64_t seed, unsigned rank, uint64_t records, pfw_line_sink sink,
                       void *state)
{
    tracer t = {.sink = sink,
                .sink_state = state,
                .rng = pfw_mix(pfw_mix(seed) + rank),
                .now = 1750000000000000,
                .next_id = 1,
                .rank = (int)rank,
                .pid = 1028560 + (int)rank};
    elapse(&t, 50000, 0.5); /* ranks do not start together */
    run_job(&t, (int64_t)records);
}
