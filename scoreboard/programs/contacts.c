/* Annotated MPI: two ranks count the close pairs of atoms in each frame of a trajectory. Each takes
 * half of the rows of a triangular loop, so rank 1 has three quarters of the pairs. In the twin
 * they take every other row. */
#include <dftracer/dftracer.h>
#include <mpi.h>

#include "common.h"

enum { FRAMES = 7, ATOMS = 22000 };

static float atoms[ATOMS][3];

static long count_pairs(int first, int end, int stride)
{
    DFTRACER_C_FUNCTION_START();
    long pairs = 0;
    for (int i = first; i < end; i += stride)
        for (int j = 0; j < i; j++) {
            float x = atoms[i][0] - atoms[j][0], y = atoms[i][1] - atoms[j][1],
                  z = atoms[i][2] - atoms[j][2];
            pairs += x * x + y * y + z * z < 0.001f;
        }
    DFTRACER_C_FUNCTION_END();
    return pairs;
}

static int make_trajectory(void)
{
    int fd = create("protein.trj", 0);
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int i = 0; i < 3 * ATOMS; i++)
            atoms[i / 3][i % 3] = drand48();
        put(fd, atoms, sizeof atoms);
    }
    return close(fd);
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare"))
        return make_trajectory();
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    DFTRACER_C_INIT(NULL, NULL, NULL);
    int fd = open("protein.trj", O_RDONLY);
    long contacts[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++) {
        check(read(fd, atoms, sizeof atoms) == sizeof atoms, "protein.trj");
        long pairs = mode_is(argc, argv, "slow")
                         ? count_pairs(rank * ATOMS / 2, (rank + 1) * ATOMS / 2, 1)
                         : count_pairs(rank, ATOMS, 2);
        MPI_Allreduce(&pairs, &contacts[frame], 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    }
    close(fd);
    if (rank == 0) {
        fd = create("contacts.bin", 0);
        put(fd, contacts, sizeof contacts);
        close(fd);
    }
    DFTRACER_C_FINI();
    return MPI_Finalize();
}
