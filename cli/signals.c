/*
 * signals.c - cancels on a signal, then dies by it.
 *
 * The library gets a moment to remove its temporary files. An alarm ends that
 * moment, since a thread may be blocked on a pipe that nobody serves. A second
 * signal does not: `timeout` and batch systems often send two at once.
 */
#include "signals.h"

#include <stddef.h>
#include <unistd.h>

enum { GRACE_SECONDS = 2 };

volatile sig_atomic_t cli_cancel;

/* Without SA_RESTART, so that a blocked call returns and sees the cancellation. */
static void set_handler(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

void cli_signals_deliver(void)
{
    if (!cli_cancel)
        return;
    set_handler(cli_cancel, SIG_DFL);
    (void)raise(cli_cancel);
}

static void on_alarm(int number)
{
    (void)number;
    cli_signals_deliver();
}

static void on_stop(int number)
{
    if (cli_cancel)
        return;
    cli_cancel = number;
    set_handler(SIGALRM, on_alarm);
    alarm(GRACE_SECONDS);
}

void cli_signals_install(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++) {
        struct sigaction inherited;
        /* What the parent ignores, as nohup does, stays ignored. */
        if (sigaction(stops[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            set_handler(stops[i], on_stop);
    }
    set_handler(SIGPIPE, SIG_IGN);
    set_handler(SIGXFSZ, SIG_IGN);
}
