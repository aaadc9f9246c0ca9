/* What the command needs of the operating system, besides files. It is implemented in posix/ and
 * in windows/. */
#pragma once

#include "files/files.h"

/* The first and the last thing that main does. */
void process_begin(void);
void process_end(void);

/* From now on, a signal that ends the process first removes its temporary files. */
void signals_watch(const Files *files);

/* Ignores them: the rest is short, and must not be left half done. */
void signals_ignore(void);

/* In seconds, from any start. */
double now(void);

/* The width of the standard error, or 0 if that is no terminal. */
int terminal_columns(void);

/* Memory that starts a cache line, on huge pages if it is large; or NULL. */
void *pages_new(size_t bytes);
void pages_free(void *pages);
