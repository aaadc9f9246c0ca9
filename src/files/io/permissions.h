/* Who may use a file that replaces another. */
#pragma once

#include "files/io/atomic_file.h"

/* Gives the output's new file the owner, the mode and the access control list of its target, if
 * that exists. What cannot be kept gives a warning, and on POSIX never wider rights. */
void permissions_inherit(const AtomicFile *output);
