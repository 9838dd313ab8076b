/* A detector on an accelerator waits for the thread that reads and decodes its video at full size,
 * and hands the frames over through a queue. In the twin the thread decodes at the model's size,
 * and keeps ahead. There are no annotations. */
#include <pthread.h>
#include <semaphore.h>

#include "common.h"

enum { FRAMES = 110, PACKET = 48 * KIB, SLOTS = 4 };

static char frames[SLOTS][PACKET];
static sem_t empty, full;

static void *decode(void *cost_ms)
{
    int fd = open("camera.mjpeg", O_RDONLY);
    for (int frame = 0; frame < FRAMES; frame++) {
        sem_wait(&empty);
        check(read(fd, frames[frame % SLOTS], PACKET) == PACKET, "camera.mjpeg");
        compute_ms(*(double *)cost_ms);
        sem_post(&full);
    }
    close(fd);
    return NULL;
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare")) {
        int fd = create("camera.mjpeg", 0);
        for (int frame = 0; frame < FRAMES; frame++)
            put(fd, frames[0], PACKET);
        return close(fd);
    }
    double cost_ms = mode_is(argc, argv, "slow") ? 22 : 3;
    sem_init(&empty, 0, SLOTS);
    sem_init(&full, 0, 0);
    pthread_t decoder;
    check(pthread_create(&decoder, NULL, decode, &cost_ms) == 0, "pthread_create");
    int boxes = create("boxes.bin", 0);
    for (int frame = 0; frame < FRAMES; frame++) {
        sem_wait(&full);
        offload_ms(7);
        put(boxes, frames[frame % SLOTS], 320);
        sem_post(&empty);
    }
    pthread_join(decoder, NULL);
    return close(boxes);
}
