/* Healthy: an annotated renderer starts two threads for each frame of a zoom, and they take rows
 * from one counter. The main thread then saves the frame by rows. The twin saves it in one call,
 * which gains nothing. */
#include <dftracer/dftracer.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common.h"

enum { FRAMES = 9, WIDTH = 480, HEIGHT = 270, DEPTH = 1500 };

static unsigned char image[HEIGHT][WIDTH];
static atomic_int next_row;
static double scale = 0.004;

static int escape_time(double re, double im)
{
    int n = 0;
    for (double x = 0, y = 0; n < DEPTH && x * x + y * y < 4; n++) {
        double next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
    }
    return n;
}

static void *shade(void *unused)
{
    DFTRACER_C_FUNCTION_START();
    for (int row; (row = next_row++) < HEIGHT;)
        for (int x = 0; x < WIDTH; x++)
            image[row][x] =
                escape_time(-0.745 + (x - WIDTH / 2) * scale, 0.11 + (row - HEIGHT / 2) * scale);
    DFTRACER_C_FUNCTION_END();
    return unused;
}

static void export_frame(int frame, int rows_per_call)
{
    DFTRACER_C_FUNCTION_START();
    char name[32];
    snprintf(name, sizeof name, "zoom%02d.gray", frame);
    int fd = create(name, 0);
    for (int row = 0; row < HEIGHT; row += rows_per_call)
        put(fd, image[row], rows_per_call * WIDTH);
    close(fd);
    DFTRACER_C_FUNCTION_END();
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare"))
        return 0;
    DFTRACER_C_INIT(NULL, NULL, NULL);
    for (int frame = 0; frame < FRAMES; frame++, scale *= 0.8) {
        pthread_t threads[2];
        next_row = 0;
        for (int i = 0; i < 2; i++)
            check(pthread_create(&threads[i], NULL, shade, NULL) == 0, "pthread_create");
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
        export_frame(frame, mode_is(argc, argv, "slow") ? 1 : HEIGHT);
    }
    DFTRACER_C_FINI();
    return 0;
}
