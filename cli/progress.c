/* progress.c - draws one line on standard error, and takes it away again. */
#include "progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { BAR_WIDTH = 24, USUAL_COLUMNS = 80 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool drawn, stopped;

bool cli_progress_wanted(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* A job in the background would draw over the shell's prompt. */
static bool in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static int terminal_columns(void)
{
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        return USUAL_COLUMNS;
    return size.ws_col;
}

static void describe(const pfw_progress *progress, char *line, size_t size)
{
    double megabytes = (double)progress->bytes_done / 1e6;
    if (progress->bytes_total == 0) {
        snprintf(line, size, "%.0f MB read", megabytes);
        return;
    }
    double share = (double)progress->bytes_done / (double)progress->bytes_total;
    if (share > 1)
        share = 1; /* a file grew */
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '-', BAR_WIDTH);
    memset(bar, '#', (size_t)(share * BAR_WIDTH));
    snprintf(line, size, "%3d%% [%s] %.0f of %.0f MB, %" PRIu64 " of %" PRIu64 " files",
             (int)(share * 100), bar, megabytes, (double)progress->bytes_total / 1e6,
             progress->files_done, progress->files_total);
}

void cli_on_progress(void *user, const pfw_progress *progress)
{
    (void)user;
    char line[160];
    describe(progress, line, sizeof line);
    pthread_mutex_lock(&lock);
    if (!stopped && !in_background()) {
        /* A line that wrapped could not be erased. */
        (void)fprintf(stderr, ERASE_LINE "%.*s", terminal_columns() - 1, line);
        drawn = true;
    }
    pthread_mutex_unlock(&lock);
}

static void erase(bool for_good)
{
    pthread_mutex_lock(&lock);
    if (drawn)
        (void)fputs(ERASE_LINE, stderr);
    drawn = false;
    stopped = stopped || for_good;
    pthread_mutex_unlock(&lock);
}

void cli_progress_erase(void)
{
    erase(false);
}

void cli_progress_stop(void)
{
    erase(true);
}
