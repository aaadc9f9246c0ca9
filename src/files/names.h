/* Names come from files, and may hold anything. */
#pragma once

#include "files/files.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

bool is_utf8(const char *string);

/* Its length, less that of `suffix` if it ends with that. */
size_t length_without(const char *string, const char *suffix);

/* As a string of JSON. A byte that is not UTF-8 stands for itself in Latin-1. */
void text_add_json(Text *text, const char *string);
void text_add_for_json(Text *text, const char *string); /* without the quotes */

/* For a terminal: what could steer it, or is not UTF-8, is shown as \x1b or \u202e. */
void text_add_shown(Text *text, const char *string);

/* Calls `write` twice: to measure the text, and to keep it. `size` may be NULL. */
const char *files_compose(Files *files, void (*write)(Text *text, const void *subject),
                          const void *subject, int64_t *size);
