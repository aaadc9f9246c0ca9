/* What one rank sends, receives and keeps, worked out without a word to the others. */
#pragma once

#include "base/bump.h"
#include "mpi/schedule/copies.h"
#include "mpi/schedule/cover.h"
#include "mpi/schedule/reads.h"

enum { MAX_IN_FLIGHT = 32 }; /* messages in each direction */

/* Where a move reads or writes. */
typedef struct {
    int tensor; /* or one of the two below */
    int64_t offset;
} MoveEnd;

enum { IN_MESSAGE = -1, IN_INPUT_BOXES = -2 };

typedef struct {
    const Program *program;
    MoveEnd from, to;
} Move;

typedef struct {
    Move *items;
    int64_t count;
} MoveList;

typedef struct {
    int peer, bytes;
    int64_t first_move, move_count;
    bool is_direct; /* it lies in a tensor as it is, at the place of its one move */
} Message;

/* The messages of one direction, in the order to post them. Message i takes slot i % slot_count. */
typedef struct {
    Message *messages;
    int64_t count, bytes;
    MoveList moves;
    uint8_t *slots;
    int64_t slot_count, slot_bytes;
} MessageQueue;

enum { SENDS, RECEIVES };

typedef struct {
    MessageQueue queues[2];
    MoveList local;
    RankReads reads; /* this rank's */

    /* For reads.rest. */
    uint8_t *box_memory;
    const rst_tensor *boxes;
    Bump scratch;
} ExchangePlan;

/* `plan` starts as all zero. What the runs need goes into `kept`. */
bool schedule_init(ExchangePlan *plan, const MpiJob *job, World world, int rank, Arena *kept,
                   Arena *arena);

/* Allocates the slots, the input boxes and the scratch. */
bool schedule_allocate(ExchangePlan *plan, Arena *kept);
