/* Healthy MPI: equal ranks compute, exchange a halo and log a line in each step. The twin buffers
 * the log, which gains nothing. */
#include <mpi.h>

#include "common.h"

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare"))
        return 0;
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    char name[32];
    snprintf(name, sizeof name, "stencil.%d.log", rank);
    FILE *log = fopen(name, "w");
    check(log, name);
    static double halo[KIB];
    for (int step = 0; step < 20; step++) {
        compute_ms(60);
        fprintf(log, "step %d\n", step);
        if (mode_is(argc, argv, "slow"))
            fflush(log);
        MPI_Sendrecv_replace(halo, KIB, MPI_DOUBLE, (rank + 1) % size, 0, (rank + size - 1) % size,
                             0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    fclose(log);
    return MPI_Finalize();
}
