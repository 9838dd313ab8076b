/* MPI: rank 2 owns the refined part of a mesh, and the others wait for it in each step. The twin
 * spreads the same cells evenly. */
#include <mpi.h>

#include "common.h"

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare"))
        return 0;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int cells = mode_is(argc, argv, "fixed") ? 70 : rank == 2 ? 190 : 30;
    char name[32];
    snprintf(name, sizeof name, "field.%d", rank);
    int fd = create(name, 0);
    static double field[8 * KIB];
    for (int step = 0; step < 10; step++) {
        offload_ms(cells);
        put(fd, field, sizeof field);
        double residual = step;
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    close(fd);
    return MPI_Finalize();
}
