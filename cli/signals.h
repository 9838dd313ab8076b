/* signals.h - turns a request to stop into a clean cancellation. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <signal.h>

/* The signal that asked the process to stop, or 0. The library watches it. */
extern volatile sig_atomic_t cli_cancel;

/* Catches SIGINT, SIGTERM and SIGHUP, and makes failed writes errors instead of signals. */
void cli_signals_install(void);

/* Dies by the signal that was caught, if any, so that a shell's loop stops too. */
void cli_signals_deliver(void);

#endif
