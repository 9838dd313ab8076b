/*
 * job.c - the callbacks of a pfw_team, and an orderly end.
 *
 * A rank that fails sends its cause to rank 0, which then stops the others. Each removes its
 * temporary files and discards what is still sent to it, until all have met in a barrier. Sends
 * are synchronous, so no message is left by then. An error in MPI itself aborts the job.
 */
#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "message.h"
#include "signals.h"

enum { DATA_TAG, STOP_TAG };

typedef struct {
    int code;
    char cause[2048];
} notice;

static pfw_team team;
static uint64_t traffic[2]; /* bytes sent and received */
static notice own_failure;  /* of a rank but 0 */

static bool is_stopped;
static int stopped_by;
static notice stop_notice;

/* MPI may read a piece until the process ends, if a signal cuts its send short. */
static char *piece;
static size_t piece_capacity;

/* ---- Waiting. MPI's own waits spin, and would take a CPU from the ranks that still work. ---- */

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Sleeps for a small share of the time waited so far. */
static void idle(int64_t since)
{
    enum { SHARE = 16, SHORTEST_NS = 10000, LONGEST_NS = 2000000 };
    int64_t pause = (now_ns() - since) / SHARE;
    if (pause < SHORTEST_NS)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, pause < LONGEST_NS ? pause : LONGEST_NS}, NULL);
}

static bool is_done(MPI_Request *request)
{
    int done;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done;
}

static bool has_message(int from, int tag, MPI_Status *status)
{
    int found;
    MPI_Iprobe(from, tag, MPI_COMM_WORLD, &found, status);
    return found;
}

/* The first notice counts. */
static int check(void *user)
{
    (void)user;
    MPI_Status status;
    while (has_message(MPI_ANY_SOURCE, STOP_TAG, &status)) {
        notice next;
        MPI_Recv(&next, sizeof next, MPI_BYTE, status.MPI_SOURCE, STOP_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        if (!is_stopped) {
            stop_notice = next;
            stopped_by = status.MPI_SOURCE;
        }
        is_stopped = true;
    }
    return is_stopped || cli_cancel ? ECANCELED : 0;
}

static bool make_room(size_t size)
{
    if (size <= piece_capacity)
        return true;
    free(piece);
    piece = malloc(size);
    piece_capacity = piece ? size : 0;
    return piece;
}

/* The checker knows only MPI_Wait as the end of a request. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

/* The receiver takes it even if it has stopped. */
static int send_piece(void *user, uint32_t to, const void *data, size_t size)
{
    (void)user;
    if (cli_cancel || !make_room(size))
        return cli_cancel ? ECANCELED : ENOMEM;
    MPI_Request request;
    MPI_Issend(memcpy(piece, data, size), (int)size, MPI_BYTE, (int)to, DATA_TAG, MPI_COMM_WORLD,
               &request);
    for (int64_t since = now_ns(); !is_done(&request); idle(since))
        if (cli_cancel)
            return ECANCELED;
    traffic[0] += size;
    return 0;
}

static int receive_piece(void *user, uint32_t from, void *data, size_t size)
{
    MPI_Status status;
    for (int64_t since = now_ns(); !has_message((int)from, DATA_TAG, &status); idle(since))
        if (check(user))
            return ECANCELED;
    int count;
    MPI_Get_count(&status, MPI_BYTE, &count);
    if ((size_t)count != size)
        return EPROTO;
    MPI_Recv(data, count, MPI_BYTE, (int)from, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    traffic[1] += size;
    return 0;
}

/* ---- Ending ---- */

/* Where an orderly end would itself need memory. The cause cannot be sent, so it is printed. */
static void abort_for_memory(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    cli_intercept = NULL;
    cli_error("rank %d: out of memory; try fewer ranks on each node", rank);
    MPI_Abort(MPI_COMM_WORLD, CLI_FAILED);
}

static void discard_messages(void)
{
    MPI_Status status;
    (void)check(NULL);
    while (has_message(MPI_ANY_SOURCE, DATA_TAG, &status)) {
        int count;
        MPI_Get_count(&status, MPI_BYTE, &count);
        if (!make_room((size_t)count))
            abort_for_memory();
        MPI_Recv(piece, count, MPI_BYTE, status.MPI_SOURCE, DATA_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    }
}

static void await(MPI_Request *request)
{
    for (int64_t since = now_ns(); !is_done(request); idle(since)) {
        cli_signals_deliver();
        discard_messages();
    }
}

/* Rank 0 tells all others, and any other tells rank 0. None waits for one that is busy. */
static void send_notices(const notice *what)
{
    int count = team.rank ? 1 : (int)team.size - 1;
    MPI_Request *requests = calloc((size_t)count + 1, sizeof(MPI_Request));
    if (!requests) {
        abort_for_memory();
        return;
    }
    for (int i = 0; i < count; i++)
        MPI_Issend(what, sizeof *what, MPI_BYTE, team.rank ? 0 : i + 1, STOP_TAG, MPI_COMM_WORLD,
                   &requests[i]);
    for (int i = 0; i < count; i++)
        await(&requests[i]);
    free((void *)requests);
}

static void meet(void)
{
    MPI_Request barrier;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    await(&barrier);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void report_traffic(void)
{
    uint64_t *all = calloc(team.rank ? 1 : team.size, sizeof traffic);
    if (!all) {
        abort_for_memory();
        return;
    }
    MPI_Gather(traffic, 2, MPI_UINT64_T, all, 2, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    for (size_t rank = 0; !team.rank && rank < team.size; rank++)
        cli_note("rank %zu sent %" PRIu64 " bytes and received %" PRIu64, rank, all[2 * rank],
                 all[2 * rank + 1]);
    free(all);
}

static int report_stop(void)
{
    cli_intercept = NULL;
    cli_error("rank %d: %s", stopped_by, stop_notice.cause);
    return stop_notice.code;
}

int job_end(int code, bool with_traffic)
{
    cli_signals_deliver();
    bool was_stopped = is_stopped;
    if (team.rank == 0 && was_stopped)
        code = report_stop();
    own_failure.code = code;
    /* Rank 0 may also end early without fault, if nobody reads its output any more. */
    if (team.rank == 0 || (code != CLI_DONE && !was_stopped))
        send_notices(&own_failure);
    meet();
    if (team.rank == 0 && code == CLI_DONE && is_stopped)
        code = report_stop();
    if (with_traffic)
        report_traffic();
    free(piece);
    MPI_Finalize();
    return team.rank ? CLI_DONE : code;
}

/* ---- Starting ---- */

/* Once rank 0 is stopped, its own errors are only the echo of the cause. */
static bool intercept(bool is_error, const char *text)
{
    if (team.rank && is_error && !*own_failure.cause)
        snprintf(own_failure.cause, sizeof own_failure.cause, "%s", text);
    return team.rank || (is_error && is_stopped);
}

/* The ranks of this node that may use a CPU that this one may use. */
static uint32_t count_cpu_sharers(void)
{
    MPI_Comm node;
    int size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    cpu_set_t own, *all = calloc((size_t)size, sizeof own);
    if (!all) {
        abort_for_memory();
        return 1;
    }
    if (sched_getaffinity(0, sizeof own, &own) != 0)
        memset(&own, 0xff, sizeof own);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, node);
    uint32_t sharers = 0;
    for (int i = 0; i < size; i++) {
        CPU_AND(&all[i], &all[i], &own);
        sharers += CPU_COUNT(&all[i]) > 0;
    }
    free(all);
    MPI_Comm_free(&node);
    return sharers;
}

static bool silence_output(void)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    return nowhere >= 0 && dup2(nowhere, STDOUT_FILENO) >= 0 && close(nowhere) == 0;
}

const pfw_team *job_start(int *argc, char ***argv)
{
    int level, rank, size;
    MPI_Init_thread(argc, argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (level < MPI_THREAD_SERIALIZED || (rank && !silence_output())) {
        cli_error("%s", level < MPI_THREAD_SERIALIZED ? "this MPI does not allow threads"
                                                      : "cannot open /dev/null");
        MPI_Abort(MPI_COMM_WORLD, CLI_FAILED);
        return NULL;
    }
    team = (pfw_team){.struct_size = sizeof team,
                      .rank = (uint32_t)rank,
                      .size = (uint32_t)size,
                      .cpu_sharers = count_cpu_sharers(),
                      .send = send_piece,
                      .receive = receive_piece,
                      .check = check};
    cli_intercept = intercept;
    return &team;
}

static uint64_t add_word(uint64_t hash, const char *word)
{
    const uint64_t fnv_prime = 0x100000001b3;
    for (size_t i = 0, size = strlen(word); i <= size; i++)
        hash = (hash ^ (unsigned char)word[i]) * fnv_prime;
    return hash;
}

bool job_has_same_words(const char *program, char *const *words)
{
    uint64_t hash = add_word(add_word(1, pfw_version()), program);
    for (; *words; words++)
        hash = add_word(hash, *words);
    uint64_t bits[] = {hash, ~hash};
    MPI_Allreduce(MPI_IN_PLACE, bits, 2, MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD);
    return !(bits[0] & bits[1]);
}
