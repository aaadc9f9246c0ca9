#include "mpi/schedule/fingerprint.h"

#include <string.h>

#include "base/hash.h"
#include "mpi/schedule/nodes.h"

enum { INPUTS, OUTPUTS, OPERATIONS, BUFFER_BYTES };

static void add_words(uint64_t *hash, const int64_t *words, int64_t count) {
    *hash = hash_more(*hash, words, (size_t)count * sizeof *words);
}

static void add_type_and_shape(uint64_t *hash, const Node *node) {
    add_words(hash, (const int64_t[]){(int64_t)node->dtype, node->rank}, 2);
    add_words(hash, node->shape, node->rank);
}

static void print_tensors(Fingerprint *print, int aspect, const DistributedTensor *tensors,
                          int count) {
    Text text = text_over(print->texts[aspect], sizeof print->texts[aspect]);
    for (int i = 0; i < count; i++) {
        const Node *node = tensors[i].global;
        add_type_and_shape(&print->hashes[aspect], node);
        text_add(&text, "%s%s %s", i ? ", " : "", rst_dtype_name(node->dtype),
                 tuple_text(node->shape, node->rank).text);
    }
    text_add(&text, "%s", count ? "" : "none");
}

static void add_node(uint64_t *hash, const Node *node) {
    int64_t detail = node->kind == NODE_INPUT    ? node->input.index
                     : node->kind == NODE_CONCAT ? node->concat.axis
                     : node->kind == NODE_TAKE   ? node->take.axis
                     : node->kind == NODE_STEP   ? (int)node->step
                                                 : 0;
    add_words(hash, (const int64_t[]){node->kind, detail}, 2);
    add_type_and_shape(hash, node);
    for (int i = 0; i < node->operand_count; i++)
        add_words(hash, &(int64_t){node->operands[i]->id}, 1);
    if (node->kind == NODE_VIEW || node->kind == NODE_TAKE) {
        *hash = hash_more(*hash, node->view.axes, (size_t)node->rank * sizeof(ViewAxis));
        add_words(hash, node->view.origin, node->operands[0]->rank);
    }
    if (node->table.strides)
        add_words(hash, node->table.strides, node->rank);
    *hash = hash_more(*hash, node->table.data, (size_t)table_bytes(node));
}

void fingerprint_init(Fingerprint *print, const MpiJob *job) {
    const Job *global = &job->global;
    memset(print, 0, sizeof *print);
    print_tensors(print, INPUTS, job->tensors, job->input_count);
    print_tensors(print, OUTPUTS, job->tensors + job->input_count, global->output_count);
    print->hashes[BUFFER_BYTES] = (uint64_t)job->buffer_bytes;
    Text text = text_over(print->texts[BUFFER_BYTES], sizeof *print->texts);
    text_add(&text, "%" PRId64, job->buffer_bytes);
    for (int id = 0; id < global->node_count; id++)
        add_node(&print->hashes[OPERATIONS], global->nodes[id]);
    for (int i = 0; i < global->output_count; i++)
        add_words(&print->hashes[OPERATIONS], &(int64_t){global->outputs[i].node->id}, 1);
}

bool fingerprints_match(const Fingerprint *ours, const Fingerprint *first, rst_error *error) {
    static const char *const names[ASPECTS] = {"inputs", "outputs", "operations", "buffer_bytes"};
    for (int i = 0; i < ASPECTS; i++) {
        if (ours->hashes[i] == first->hashes[i])
            continue;
        if (strcmp(ours->texts[i], first->texts[i]) == 0)
            return fail(error, RST_ERROR_VALUE,
                        "mpi: the ranks disagree: its %s differ from those of rank 0", names[i]);
        return fail(error, RST_ERROR_VALUE,
                    "mpi: the ranks disagree on %s: it has %s, and rank 0 has %s", names[i],
                    ours->texts[i], first->texts[i]);
    }
    return true;
}
