/* Every constant of the engine that was found by measuring a memory system. */
#pragma once

#include "base/error.h"

/* X(name, least, greatest), each with what it trades. Sizes are in bytes. */
#define TUNING_FIELDS(X)                                                                           \
    /* A pass streams if its traffic is above this percentage of the last cache. Streaming spares  \
     * reading the destination, but leaves nothing in the cache for whoever wants it next. */      \
    X(stream_percent, 1, 1000)                                                                     \
    /* The traffic that is worth waking a thread for. */                                           \
    X(thread_traffic, 16, 1 << 30)                                                                 \
    /* A staged tile. Small ones stay in the first cache; large ones cost fewer calls. */          \
    X(staged_tile, 256, 24 << 10)                                                                  \
    /* Of such a tile, for each member of its group, to be worth a call. */                        \
    X(member_bytes, 1, 4096)                                                                       \
    /* The shortest run of a tile in the source. Wide strips need a larger tile. */                \
    X(strip, 16, 4096)                                                                             \
    /* And in the destination. Memory takes long pieces faster, but they come from more rows. */   \
    X(piece, 64, 4096)                                                                             \
    /* The same where the pieces are a multiple of 512 bytes apart, */                             \
    X(crowded_piece, 64, 4096)                                                                     \
    /* and where they are not streamed. */                                                         \
    X(plain_piece, 64, 4096)                                                                       \
    /* A run of the destination up to this long is not cut, since its ends are slow to write. */   \
    X(column, 1, 8192)                                                                             \
    /* The runs of a panel in the source. Long ones are read faster, but feed more runs of the     \
     * destination, each on a page of its own. */                                                  \
    X(source_run, 64, 1 << 16)                                                                     \
    /* The most that a panel holds. Two must fit the core's own cache with ease. */                \
    X(panel, 1024, 1 << 22)                                                                        \
    /* A shorter run of the destination is too much edge to be streamed. */                        \
    X(streamed_run, 1, 1 << 16)                                                                    \
    /* From this length on, elements and rows are streamed without being staged. */                \
    X(direct_run, 64, 1 << 16)                                                                     \
    /* How far along its rows a staged transpose fetches into the first cache, or 0. */            \
    X(reach, 0, 4096)

typedef struct {
#define TUNING_MEMBER(name, least, greatest) int64_t name;
    TUNING_FIELDS(TUNING_MEMBER)
} Tuning;

/* The row of the table for the CPU that we run on, and the name of its family. */
const char *tuning_for_this_cpu(Tuning *tuning);

/* Changes the fields that a value of RESTRIDE_TUNING names, as in "piece=256,panel=65536". */
bool tuning_parse(Tuning *tuning, const char *text, rst_error *error);
