/* MPI: after each shot, rank 0 gathers the traces of all ranks and saves each durably as a file of
 * its own, while the others wait. The twin appends each shot to one file, and syncs at the end. */
#include <mpi.h>

#include "common.h"

enum { RANKS = 3, SHOTS = 12, RECEIVERS = 70, SAMPLES = 1500 };

static float local[RECEIVERS][SAMPLES], all[RANKS * RECEIVERS][SAMPLES];

static void save_traces(int shot)
{
    for (int trace = 0; trace < RANKS * RECEIVERS; trace++) {
        char name[48];
        snprintf(name, sizeof name, "shot%02d-station%03d.sac", shot, trace);
        int fd = create(name, 0);
        put(fd, all[trace], sizeof all[trace]);
        check(fdatasync(fd) == 0 && close(fd) == 0, name);
    }
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare"))
        return 0;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int survey = rank == 0 && mode_is(argc, argv, "fixed") ? create("survey.segy", 0) : -1;
    for (int shot = 0; shot < SHOTS; shot++) {
        offload_ms(35);
        MPI_Gather(local, sizeof local, MPI_BYTE, all, sizeof local, MPI_BYTE, 0, MPI_COMM_WORLD);
        if (survey >= 0)
            put(survey, all, sizeof all);
        else if (rank == 0)
            save_traces(shot);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (survey >= 0)
        check(fdatasync(survey) == 0 && close(survey) == 0, "survey.segy");
    return MPI_Finalize();
}
