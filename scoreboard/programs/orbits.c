/* Healthy: an integrator computes, and now and then appends a snapshot. The twin takes half as many
 * snapshots, which gains nothing. */
#include "common.h"

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare"))
        return 0;
    int interval = mode_is(argc, argv, "slow") ? 10 : 20;
    static double bodies[4096][6];
    FILE *snapshots = fopen("orbits.dat", "wb");
    check(snapshots, "orbits.dat");
    for (int step = 1; step <= 120; step++) {
        compute_ms(12);
        if (step % interval == 0)
            check(fwrite(bodies, sizeof bodies, 1, snapshots) == 1, "fwrite");
    }
    return fclose(snapshots) != 0;
}
