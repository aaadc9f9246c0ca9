#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, USUAL_COLUMNS = 80 };

/* A file must not take the number of a closed standard stream. Opened the wrong way, these fail. */
static void hold_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            _exit(EXIT_FAILED);
}

/* Outputs stay without a name, and so vanish with a kill, only while they are open. */
static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void process_begin(void) {
    hold_standard_streams();
    allow_many_files();
    signal(SIGPIPE, SIG_IGN); /* these two become errors from write() */
    signal(SIGXFSZ, SIG_IGN);
}

void process_end(void) {
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int terminal_columns(void) {
    if (!isatty(STDERR_FILENO))
        return 0;
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    return window.ws_col ? window.ws_col : USUAL_COLUMNS;
}

void *pages_new(size_t bytes) {
    void *pages;
    if (posix_memalign(&pages, bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (bytes >= HUGE_PAGE) /* faulting in small pages costs more than filling them */
        madvise(pages, bytes, MADV_HUGEPAGE);
#endif
    return pages;
}

void pages_free(void *pages) {
    free(pages);
}
