/* What one rank was asked for, checked. */
#pragma once

#include "graph/job.h"
#include "restride_mpi.h"
#include "stream/storage.h"

/* An input or an output. */
typedef struct {
    const Node *global; /* only while planning */
    int64_t place;      /* of its box among the words of a rank */
    Layout local;
} DistributedTensor;

typedef struct {
    DistributedTensor *tensors; /* the inputs, then the outputs */
    int input_count, tensor_count;
    Job global;              /* as if one process had every tensor whole, in C order */
    const Storage *storages; /* of those inputs */
    int64_t *boxes;          /* for each tensor: this rank's starts, stops and strides */
    int64_t box_words;
    int64_t buffer_bytes, threads;
} MpiJob;

/* The boxes of all ranks. */
typedef struct {
    const int64_t *boxes; /* each rank's MpiJob.boxes, end to end */
    int ranks;
} World;

static inline const int64_t *world_box(World world, const MpiJob *job, int rank, int tensor) {
    return world.boxes + rank * job->box_words + job->tensors[tensor].place;
}

bool mpi_job_init(MpiJob *job, const rst_value *outputs, int64_t count, const rst_mpi_box *held,
                  const rst_mpi_box *wanted, const rst_mpi_options *options, Arena *arena);

/* "input 0", for a message. */
Phrase mpi_tensor_text(const MpiJob *job, int tensor);
