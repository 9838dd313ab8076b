/* turns.c - lets the jobs of one file through a stage in their order. */
#include "scan/file_scan.h"

bool pfw_await_turn(pfw_file_scan *scan, const uint64_t *turn, uint64_t sequence)
{
    pthread_mutex_lock(&scan->turn_lock);
    while (*turn != sequence && !scan->is_abandoned)
        pthread_cond_wait(&scan->turn_passed, &scan->turn_lock);
    bool goes_on = !scan->is_abandoned;
    pthread_mutex_unlock(&scan->turn_lock);
    return goes_on;
}

void pfw_pass_turn(pfw_file_scan *scan, uint64_t *turn)
{
    pthread_mutex_lock(&scan->turn_lock);
    ++*turn;
    pthread_cond_broadcast(&scan->turn_passed);
    pthread_mutex_unlock(&scan->turn_lock);
}

void pfw_abandon_file(pfw_file_scan *scan)
{
    pthread_mutex_lock(&scan->turn_lock);
    scan->is_abandoned = true;
    pthread_cond_broadcast(&scan->turn_passed);
    pthread_mutex_unlock(&scan->turn_lock);
}
