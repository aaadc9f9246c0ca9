#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU};
static const Files *watched;

static void say(const char *message) {
    if (isatty(STDERR_FILENO)) /* over a progress bar */
        (void)!write(STDERR_FILENO, "\r\033[K", 4);
    (void)!write(STDERR_FILENO, message, strlen(message));
}

/* A shell stops its script only if the command dies of the signal. */
static void on_ending(int number) {
    outputs_discard(watched);
    say("restride: interrupted; no file was replaced\n");
    raise(number);
}

static void on_lost_page(int number) {
    (void)number;
    outputs_discard(watched);
    say("restride: a mapped file shrank or failed (SIGBUS); no file was replaced\n");
    _exit(EXIT_FAILED);
}

void signals_watch(const Files *files) {
    watched = files;
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_lost_page}, NULL);
    for (int i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction old, ours = {.sa_handler = on_ending, .sa_flags = (int)SA_RESETHAND};
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) /* as by nohup */
            sigaction(endings[i], &ours, NULL);
    }
}

/* Not by a mask, which a GPU driver's threads would not share. */
void signals_ignore(void) {
    for (int i = 0; i < COUNT_OF(endings); i++)
        signal(endings[i], SIG_IGN);
}
