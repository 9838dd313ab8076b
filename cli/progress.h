/* progress.h - the progress bar. Any thread may call these. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>

#include <pfw/pfw.h>

/* Whether standard error is a terminal that can redraw a line. */
bool cli_progress_wanted(void);

/* The on_progress of pfw_options. */
void cli_on_progress(void *user, const pfw_progress *progress);

void cli_progress_erase(void); /* until the next update */
void cli_progress_stop(void);  /* for good */

#endif
