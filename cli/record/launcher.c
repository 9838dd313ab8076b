/* launcher.c - this process's rank, from the variables of mpirun, srun and their like. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "record.h"

/* An MPI's own launcher comes first, since it may run inside a scheduler's step. A batch script has
 * SLURM_PROCID too, but only the tasks of srun have SLURM_STEP_NUM_TASKS. */
static const struct {
    const char *rank, *size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

/* Returns -1 for anything but a count. */
static int parse_count(const char *text)
{
    char *end;
    errno = 0;
    long value = strtol(text, &end, 10);
    return *text < '0' || *text > '9' || *end || errno || value > INT_MAX ? -1 : (int)value;
}

bool record_is_launcher(const char *program)
{
    static const char *const names[] = {"mpirun", "mpiexec", "srun"};
    const char *slash = strrchr(program, '/'), *name = slash ? slash + 1 : program;
    size_t size = strcspn(name, "."); /* as in mpirun.openmpi */
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (size == strlen(names[i]) && memcmp(name, names[i], size) == 0)
            return true;
    return false;
}

int record_find_rank(record_rank *rank)
{
    *rank = (record_rank){0};
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const char *number = getenv(launchers[i].rank), *size = getenv(launchers[i].size);
        if (!number || !size)
            continue;
        *rank = (record_rank){parse_count(number), parse_count(size)};
        if (rank->rank >= 0 && rank->rank < rank->size)
            return CLI_DONE;
        cli_error("%s=%s and %s=%s name no rank; unset them if no launcher started this",
                  launchers[i].rank, number, launchers[i].size, size);
        return CLI_FAILED;
    }
    return CLI_DONE;
}
