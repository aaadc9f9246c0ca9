/* Every constant of the engine that was found by measuring a memory system. */
#pragma once

#include "base/error.h"

/* X(name, least, greatest), each with what it trades. Sizes are in bytes. Users keep these names in
 * RESTRIDE_TUNING, so one that is retired must still be accepted there. For that reason
 * `sweep` still names the size of a micropanel, and `crowded` a critical stride. */
/* clang-format off */
#define TUNING_FIELDS(X)                                                                           \
    /* A pass streams if its traffic is above this percentage of the last-level cache. Streaming   \
     * spares reading the destination, but leaves nothing in the cache for whoever wants it        \
     * next. */                                                                                    \
    X(stream_percent, 1, 1000)                                                                     \
    /* The same for a transpose, which is slow enough with plain stores to gain sooner. */         \
    X(transpose_percent, 1, 1000)                                                                  \
    /* The traffic that is worth waking a thread for. */                                           \
    X(thread_traffic, 16, 1 << 30)                                                                 \
    /* A shorter run of the destination is too much edge to be streamed. */                        \
    X(streamed_run, 1, 1 << 16)                                                                    \
    /* From this length on, elements of any size are streamed without being staged, */             \
    X(direct_element, 64, 1 << 16)                                                                 \
    /* and so are the rows of a chain of steps, */                                                 \
    X(direct_row, 64, 1 << 16)                                                                     \
    /* and the columns of a transpose. Staging costs a pass, but has cheaper edges. */             \
    X(direct_column, 64, 1 << 20)                                                                  \
    /* A tile that is streamed without being staged. A large one is prefetched from further        \
     * off. */                                                                                     \
    X(direct_tile, 256, 32 << 10)                                                                  \
    /* Its shortest run in the destination. A long one costs fewer calls, but reads more rows. */  \
    X(direct_piece, 64, 1 << 16)                                                                   \
    /* The hardware prefetches this many rows of long elements by itself, */                       \
    X(followed_rows, 1, 32)                                                                        \
    /* if they are read in runs of this length, or at least a quarter of it. */                    \
    X(followed_run, 256, 1 << 20)                                                                  \
    /* The rows that a streamed transpose reads side by side. More write longer pieces, but the    \
     * hardware follows only a few. */                                                             \
    X(band_rows, 1, 128)                                                                           \
    /* How far along them it prefetches. */                                                        \
    X(band_ahead, 64, 4096)                                                                        \
    /* Rows up to this long are prefetched in order of address instead, if they touch. */          \
    X(band_row, 1, 4096)                                                                           \
    /* A staged tile of rows. Reads and writes overlap better with small ones, but calls cost      \
     * more. */                                                                                    \
    X(rows_tile, 256, 32 << 10)                                                                    \
    /* The same for a transpose. */                                                                \
    X(staged_tile, 256, 32 << 10)                                                                  \
    /* Of a tile, for each member of its group, to be worth a call. */                             \
    X(member_bytes, 1, 4096)                                                                       \
    /* The shortest run of a staged tile in the source, */                                         \
    X(strip, 16, 4096)                                                                             \
    /* and the same where its rows compete for a set of the cache, so each is read only once. */   \
    X(crowded_strip, 16, 4096)                                                                     \
    /* The shortest in the destination. Memory takes long pieces faster, but they need more        \
     * rows, */                                                                                    \
    X(piece, 64, 4096)                                                                             \
    /* most of all where they are a multiple of 512 bytes apart. */                                \
    X(crowded_piece, 64, 4096)                                                                     \
    /* A run of the destination up to this long is not cut, since its ends are slow to write. */   \
    X(column, 1, 8192)                                                                             \
    /* The shortest run at either end of a tile that is neither staged nor streamed. */            \
    X(plain_piece, 64, 4096)                                                                       \
    /* The runs of a panel in the source. Long ones are read faster, but feed more runs of the     \
     * destination, each on a page of its own. */                                                  \
    X(source_run, 64, 1 << 16)                                                                     \
    /* The most that a panel holds. Threads share small ones more evenly. */                       \
    X(panel, 1024, 1 << 22)                                                                        \
    /* How far ahead micropanels are prefetched in all, */                                         \
    X(ahead, 1, 1 << 18)                                                                           \
    /* and along each of their runs. Too far, and lines leave the cache before they are used. */   \
    X(ahead_run, 1, 1 << 14)                                                                       \
    /* The source of a micropanel. A long one costs less to set up, but is prefetched further      \
     * ahead. */                                                                                   \
    X(sweep, 256, 32 << 10)                                                                        \
    /* The cache that is prefetched into. The first can wait for only a few lines on most CPUs. */ \
    X(prefetch_level, 1, 2)                                                                        \
    /* 1 picks elements by single loads, and 2 by gather instructions, which are slow on most      \
     * CPUs. */                                                                                    \
    X(gather, 1, 2)                                                                                \
    /* What changes places at a time, in place. Large blocks have longer rows, but leave the       \
     * cache. */                                                                                   \
    X(swapped, 16, 1 << 22)
/* clang-format on */

typedef struct {
#define TUNING_MEMBER(name, least, greatest) int64_t name;
    TUNING_FIELDS(TUNING_MEMBER)
} Tuning;

/* The row of the table for a CPU that has none of its own. */
const Tuning *tuning_default(void);

/* The row of the table for the CPU that we run on, and the name of its family. */
const char *tuning_for_this_cpu(Tuning *tuning);

/* Changes the fields that a value of RESTRIDE_TUNING names, as in "piece=256,panel=65536". */
bool tuning_parse(Tuning *tuning, const char *text, rst_error *error);
