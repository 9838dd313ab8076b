/* An annotated solver writes a durable restart file after every iteration. The twin writes one, at
 * the end. */
#include <dftracer/dftracer.h>

#include "common.h"

enum { ITERATIONS = 24 };

static char state[32 * MIB];

static void relax(void)
{
    DFTRACER_C_FUNCTION_START();
    compute_ms(10);
    DFTRACER_C_FUNCTION_END();
}

static void save_restart(void)
{
    DFTRACER_C_FUNCTION_START();
    int fd = create("restart.new", 0);
    put(fd, state, sizeof state);
    check(fsync(fd) == 0 && close(fd) == 0 && rename("restart.new", "restart.bin") == 0, "restart");
    DFTRACER_C_FUNCTION_END();
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare"))
        return 0;
    DFTRACER_C_INIT(NULL, NULL, NULL);
    memset(state, 1, sizeof state);
    for (int iteration = 1; iteration <= ITERATIONS; iteration++) {
        relax();
        if (iteration == ITERATIONS || mode_is(argc, argv, "slow"))
            save_restart();
    }
    DFTRACER_C_FINI();
    return 0;
}
