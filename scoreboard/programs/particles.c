/* MPI: every rank writes its particles one by one to a shared file that is open with O_DSYNC. The
 * twin writes each step's particles in one call, and syncs at the end. */
#include <mpi.h>

#include "common.h"

enum { STEPS = 5, PARTICLES = 150, RECORD = 4 * KIB };

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare"))
        return 0;
    bool slow = mode_is(argc, argv, "slow");
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int fd = open("particles.bin", O_WRONLY | O_CREAT | (slow ? O_DSYNC : 0), 0644);
    check(fd >= 0, "particles.bin");
    static char records[PARTICLES * RECORD];
    size_t piece = slow ? RECORD : sizeof records;
    for (int step = 0; step < STEPS; step++) {
        compute_ms(10);
        off_t base = (off_t)(step * size + rank) * (off_t)sizeof records;
        for (size_t at = 0; at < sizeof records; at += piece)
            check(pwrite(fd, records + at, piece, base + (off_t)at) == (ssize_t)piece, "pwrite");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    check(fdatasync(fd) == 0 && close(fd) == 0, "particles.bin");
    return MPI_Finalize();
}
