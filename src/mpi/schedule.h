/* What one rank sends, receives and keeps, worked out without a word to the others. */
#pragma once

#include "mpi/copies.h"
#include "mpi/cover.h"

enum { MOST_IN_FLIGHT = 32 }; /* messages in each direction */

/* Where a move reads or writes. */
typedef struct {
    int tensor; /* or one of the two below */
    int64_t offset;
    const uint8_t *constant;
} Place;

enum { IN_MESSAGE = -1, IN_CONSTANT = -2 };

typedef struct {
    const rst_plan *plan;
    Place from, to;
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
} Queue;

enum { SENDS, RECEIVES };

typedef struct {
    Queue queues[2];
    MoveList local;
    Copies copies;
} Schedule;

/* `schedule` starts as all zero. What the runs need goes into `kept`. */
bool schedule_init(Schedule *schedule, const MpiJob *job, World world, int rank, Arena *kept,
                   Arena *arena);

/* Allocates the slots. */
bool schedule_allocate(Schedule *schedule, Arena *kept);
