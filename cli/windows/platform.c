#include <malloc.h>
#include <stdio.h>
#include <windows.h>

#include "cli.h"
#include "os/threads.h"

enum { CACHE_LINE = 64 };

/* The console is shared with the shell, so these are put back. */
static UINT code_page;
static DWORD console_mode;
static bool has_console;

static HANDLE console(void) {
    return GetStdHandle(STD_ERROR_HANDLE);
}

void process_begin(void) {
    code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    has_console = GetConsoleMode(console(), &console_mode) &&
                  SetConsoleMode(console(), console_mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void process_end(void) {
    SetConsoleOutputCP(code_page);
    if (has_console)
        SetConsoleMode(console(), console_mode);
}

static const Files *watched;
static bool is_deaf;
static Lock ending = LOCK_INIT;

/* This runs on a thread of its own. By keeping the lock, it stops the main one from publishing
 * until the system has ended the process. */
static BOOL WINAPI on_ending(DWORD event) {
    (void)event;
    lock_take(&ending);
    if (is_deaf) {
        lock_give(&ending);
        return TRUE;
    }
    outputs_discard(watched);
    fprintf(stderr, "%srestride: interrupted; no file was replaced\n",
            has_console ? "\r\033[K" : "");
    process_end();
    return FALSE;
}

void signals_watch(const Files *files) {
    watched = files;
    SetConsoleCtrlHandler(on_ending, TRUE);
}

void signals_ignore(void) {
    lock_take(&ending);
    is_deaf = true;
    lock_give(&ending);
}

double now(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

int terminal_columns(void) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return has_console && GetConsoleScreenBufferInfo(console(), &screen)
               ? screen.srWindow.Right - screen.srWindow.Left + 1
               : 0;
}

void *pages_new(size_t bytes) {
    return _aligned_malloc(bytes, CACHE_LINE);
}

void pages_free(void *pages) {
    _aligned_free(pages);
}
