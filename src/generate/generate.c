/*
 * generate.c - pfw_generate: one file for each simulated rank.
 *
 * It compresses with zlib at its default level, as the tracer does, so that the
 * files take as long to inflate as real ones.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/options.h"
#include "base/threads.h"
#include "generate/job.h"

enum { MOST_RANKS = 1000000, STEP = 64 << 10 };

typedef struct {
    const char *directory;
    pfw_generate_options options;
    pfw_stop stop;
    volatile int failed;
    atomic_uint next_rank;
    pthread_mutex_t lock;
    pfw_error failure;
} generator;

typedef struct {
    const generator *g;
    pfw_outfile file;
    z_stream zlib;
    pfw_buf text;
    uint64_t member_size;
    pfw_error err;
} rank_file;

static pfw_status flush_text(rank_file *f, bool ends_member)
{
    if (pfw_stopped(&f->g->stop))
        return pfw_fail_canceled(&f->err);
    PFW_TRY(pfw_buf_check(&f->text, &f->err));
    size_t size = f->text.size;
    f->text.size = 0;
    if (f->g->options.plain)
        return pfw_outfile_write(&f->file, f->text.data, size, &f->err);
    unsigned char out[STEP];
    f->zlib.next_in = (unsigned char *)f->text.data;
    f->zlib.avail_in = (uInt)size;
    do {
        f->zlib.next_out = out;
        f->zlib.avail_out = sizeof out;
        if (deflate(&f->zlib, ends_member ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_ERROR)
            return pfw_fail(&f->err, PFW_EIO, "cannot compress %s", f->file.path);
        PFW_TRY(pfw_outfile_write(&f->file, out, sizeof out - f->zlib.avail_out, &f->err));
    } while (f->zlib.avail_out == 0);
    if (ends_member)
        deflateReset(&f->zlib);
    return PFW_OK;
}

static bool add_line(void *state, pfw_text line)
{
    rank_file *f = state;
    uint64_t member_bytes = f->g->options.member_bytes;
    pfw_buf_text(&f->text, line);
    f->member_size += line.size;
    bool ends_member = member_bytes && f->member_size >= member_bytes;
    if (ends_member)
        f->member_size = 0;
    return (!ends_member && f->text.size < STEP && !f->text.failed) ||
           flush_text(f, ends_member) == PFW_OK;
}

static const char *rank_path(const generator *g, unsigned rank, pfw_buf *path)
{
    path->size = 0;
    pfw_buf_printf(path, "%s/trace-%u-of-%u.pfw%s", g->directory, rank, g->options.ranks,
                   g->options.plain ? "" : ".gz");
    return pfw_buf_terminate(path);
}

static pfw_status fill_file(rank_file *f, unsigned rank)
{
    enum { GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8 };
    rank_path(f->g, rank, &f->text);
    if (f->text.failed || deflateInit2(&f->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                                       MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return pfw_fail_memory(&f->err);
    PFW_TRY(pfw_outfile_open(&f->file, f->text.data, (pfw_audience){0}, &f->err));
    f->text.size = 0;
    pfw_buf_string(&f->text, "[\n");
    pfw_simulate_rank(f->g->options.seed, rank, f->g->options.records, add_line, f);
    PFW_TRY(f->err.code);
    pfw_buf_string(&f->text, "]\n");
    PFW_TRY(flush_text(f, true));
    return pfw_outfile_commit(&f->file, &f->err);
}

static void write_ranks(void *shared, unsigned worker)
{
    (void)worker;
    generator *g = shared;
    for (unsigned rank; (rank = g->next_rank++) < g->options.ranks;) {
        rank_file f = {.g = g};
        pfw_status st = fill_file(&f, rank);
        deflateEnd(&f.zlib);
        pfw_outfile_close(&f.file);
        pfw_buf_free(&f.text);
        if (st == PFW_OK)
            continue;
        pthread_mutex_lock(&g->lock);
        if (g->failure.code == PFW_OK)
            g->failure = f.err;
        __atomic_store_n(&g->failed, 1, __ATOMIC_RELAXED);
        pthread_mutex_unlock(&g->lock);
        return;
    }
}

static pfw_status refuse_to_overwrite(const generator *g, pfw_error *err)
{
    pfw_buf path = {0};
    pfw_status st = PFW_OK;
    for (unsigned rank = 0; rank < g->options.ranks && st == PFW_OK; rank++)
        if (access(rank_path(g, rank, &path), F_OK) == 0)
            st = pfw_fail(err, PFW_EIO, "%s exists; choose another directory, or use --force",
                          path.data);
    if (st == PFW_OK)
        st = pfw_buf_check(&path, err);
    pfw_buf_free(&path);
    return st;
}

static pfw_status read_options(pfw_generate_options *options, const pfw_generate_options *given,
                               pfw_error *err)
{
    PFW_TRY(pfw_options_read(options, sizeof *options, given, err));
    options->ranks = options->ranks ? options->ranks : 4;
    options->records = options->records ? options->records : 100000;
    options->threads = options->threads ? options->threads : pfw_usable_cpus();
    if (options->ranks > MOST_RANKS || options->threads > PFW_MAX_THREADS)
        return pfw_fail(err, PFW_EINVAL, "the limits are %d ranks and %d threads", MOST_RANKS,
                        PFW_MAX_THREADS);
    if (options->records < PFW_FEWEST_RECORDS || options->records > INT64_MAX)
        return pfw_fail(err, PFW_EINVAL, "a rank has at least %d records, and fewer than 2^63",
                        PFW_FEWEST_RECORDS);
    if (options->plain && options->member_bytes)
        return pfw_fail(err, PFW_EINVAL, "a plain file has no gzip members");
    return PFW_OK;
}

pfw_status pfw_generate(const char *directory, const pfw_generate_options *options, pfw_error *err)
{
    if (!directory || !*directory)
        return pfw_fail(err, PFW_EINVAL, "no directory given");
    generator g = {.directory = directory, .lock = PTHREAD_MUTEX_INITIALIZER};
    PFW_TRY(read_options(&g.options, options, err));
    if (!g.options.force)
        PFW_TRY(refuse_to_overwrite(&g, err));
    PFW_TRY(pfw_make_directories(directory, 0777, err));
    pfw_stop by_caller = {.flag = g.options.cancel};
    g.stop = (pfw_stop){&g.failed, &by_caller};
    pfw_run_workers(PFW_MIN(g.options.threads, g.options.ranks), write_ranks, &g);
    return g.failure.code == PFW_OK ? PFW_OK : pfw_fail_as(err, &g.failure);
}
