/* From an address in the destination to its value. Both back ends are this, and a `main` that says
 * which addresses an invocation owns. */
#include <string.h>

#include "base/arith.h"
#include "glsl/writer.h"
#include "gpu/plan/batch.h"

/* Declares `name` as an address in a texture of tables: its start, plus a form if there is one. */
static void emit_table_address(ShaderWriter *writer, const Region *region, int form, int64_t start,
                               const char *name) {
    emit(writer, "uint %s = %s", name,
         argument_text(writer, start + (form ? region_base(region)[form] : 0)).text);
    if (form)
        emit_terms(writer, region, form);
    emit(writer, ";\n");
}

static void emit_move(ShaderWriter *writer, const Piece *piece, LaneReader source, int alignment) {
    int grain = writer->launch->fetch.grain;
    int64_t size = piece_size(piece);
    emit(writer, "value = ");
    if (grain > size) {
        emit(writer, "mirror%d(", grain);
        emit_read(writer, source, phrase("(from - %" PRId64 "u)", grain - size).text, grain, grain);
        emit(writer, ", %" PRId64 "u)", size);
    } else if (grain == size && !is_generic(writer)) {
        emit_read(writer, source, "from", alignment, grain);
    } else {
        emit_read(writer, source, "(from + at)", (int)min64(alignment, grain), grain);
    }
    emit(writer, ";\n");
}

/* Sets `value` to the grain that starts at byte `at` of the element whose source is at `from`. */
static void emit_value(ShaderWriter *writer, const Piece *piece, LaneReader source, int alignment) {
    if (piece_only_moves(piece)) {
        emit_move(writer, piece, source, alignment);
        return;
    }
    emit(writer, "%s x0 = ", type_text(piece->source_size));
    emit_read(writer, source, "from", alignment, piece->source_size);
    emit(writer, ";\n");
    for (int form = FORM_TABLES; form < piece_source_form(piece); form++)
        if (table_start(writer, piece, form) >= 0)
            emit_table_address(writer, piece->region, form, table_start(writer, piece, form),
                               phrase("table%d", form).text);
    emit_steps(writer, piece);

    int grain = writer->launch->fetch.grain, last = piece->steps;
    int64_t size = piece_size(piece);
    if (piece->lut) {
        Phrase address = phrase("(%s + at)", emit_lut(writer, piece).text);
        emit(writer, "value = ");
        emit_read(writer, constants_reader(writer), address.text, grain, grain);
    } else {
        emit(writer, "value = x%d%s", last, size > WORD ? "[at / 4u]" : "");
        if (grain < min64(size, WORD))
            emit(writer, " >> at %% 4u * 8u & 0x%Xu", (1U << 8 * grain) - 1);
    }
    emit(writer, ";\n");
}

/* Dividing by a constant is much faster, so even a generic writer does if all pieces agree on it.
 */
static Phrase divisor_text(ShaderWriter *writer, int depth, int64_t stride) {
    const PieceBatch *batch = &writer->launch->batch;
    for (int i = 0; is_generic(writer) && i < batch->piece_count; i++) {
        const Region *region = batch->pieces[i].region;
        if (region_loop(region, region->loops - depth)->stride[FORM_DST] != stride)
            return argument_text(writer, stride);
    }
    return constant_text(stride);
}

/* The outermost count is always an argument: windows and batch sizes differ in little else. */
static void emit_inversion(ShaderWriter *writer, const Piece *piece) {
    const Region *region = piece->region;
    emit(writer, "at -= %s;\n", address_text(writer, 0, region_base(region)[FORM_DST]).text);
    bool checks = !writer->launch->fetch.is_sure;
    int64_t room = 0; /* `at` is below it, if it is not 0 */
    for (int i = region->route.lookups; i <= region->loops; i++) {
        bool is_element = i == region->loops;
        int64_t stride = is_element ? 1 : region_loop(region, i)->stride[FORM_DST];
        int64_t span = is_element ? piece_size(piece) : stride * region_loop(region, i)->count;
        if (!room && checks)
            emit(writer, "if (at >= %s) return false;\n",
                 argument_text(writer, min64(span, MAX_ADDRESSED)).text);
        else if (checks && (span < room || is_generic(writer)))
            emit(writer, "if (at >= %s) return false;\n", number_text(writer, span).text);
        if (!is_element) {
            Phrase divisor = divisor_text(writer, region->loops - i, stride);
            emit(writer, "uint i%d = at / %s; at %%= %s;\n", i, divisor.text, divisor.text);
        }
        room = stride;
    }
}

/* Where a source is too large for one binding, each piece serves a range of the indices. */
static void emit_lookups(ShaderWriter *writer, const Piece *piece) {
    const LaunchPlan *plan = writer->plan;
    const Region *region = piece->region;
    int loop = region->route.lookups;
    for (const Visit *visit = region->route.takes; loop--; visit = visit->next) {
        const Node *take = visit->node;
        bool is_constant = take->table.data != NULL;
        Phrase entry = phrase("entry%d", loop);
        int64_t start = is_constant ? constants_address(&plan->constants, take)
                                    : plan->index_addresses[take->take.slot];
        emit_table_address(writer, region, visit->form, start / WORD, entry.text);
        LaneReader table =
            texture_reader(writer, is_constant ? constants_tensor(plan) : indices_tensor(plan));
        emit(writer, "uint i%d = %s(%s) - %s;\n", loop, table.name, entry.text,
             argument_text(writer, region_base(region)[piece->first_indices + loop]).text);
        if (!writer->launch->fetch.is_sure)
            emit(writer, "if (i%d >= %s) return false;\n", loop,
                 argument_text(writer, region_loop(region, loop)->count).text);
    }
}

/* The body of a function of `at` and `value`. */
static void emit_piece(ShaderWriter *writer, const Piece *piece) {
    int source = piece_source_form(piece);
    emit_inversion(writer, piece);
    emit_lookups(writer, piece);
    if (is_generic(writer))
        emit(writer, "source = %s;\n", argument_text(writer, piece->binding).text);
    emit(writer, "uint from = %s",
         address_text(writer, piece->binding, region_base(piece->region)[source]).text);
    emit_terms(writer, piece->region, source);
    emit(writer, ";\n");
    emit_value(writer, piece,
               (is_generic(writer) ? chosen_reader : binding_reader)(writer, piece->binding),
               piece_alignment(piece, source));
    emit(writer, "return true;\n");
}

/* Declares the bisection's keys, in a vector. */
static void emit_keys(ShaderWriter *writer) {
    const Bisection *tree = &writer->launch->fetch.tree;
    emit(writer, "uvec4 keys = uvec4(0u);\n");
    for (int i = 0; i < tree->key_count; i++) {
        emit(writer, "keys.%c = (at - %s)", "xyzw"[i],
             address_text(writer, 0, tree->keys[i].origin).text);
        if (tree->keys[i].period)
            emit(writer, " %% %s", constant_text(tree->keys[i].period).text);
        emit(writer, ";\n");
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_SPELLED_OUT deep */
static void emit_branch(ShaderWriter *writer, int branch) {
    const Bisection *tree = &writer->launch->fetch.tree;
    for (; branch >= 0; branch = tree->nodes[branch].above) {
        const BisectionNode *node = &tree->nodes[branch];
        emit(writer, "if (keys.%c < %s) {\n", "xyzw"[node->key],
             argument_text(writer, node->bound).text);
        emit_branch(writer, node->below);
        emit(writer, "}\n");
    }
    int piece = ~branch;
    for (; tree->chained >> piece & 1; piece++)
        emit(writer, "if (region%d(at, value)) return true;\n", piece);
    emit(writer, "return region%d(at, value);\n", piece);
}

static void emit_each_piece(ShaderWriter *writer) {
    const PieceBatch *batch = &writer->launch->batch;
    const char *type = type_text(writer->launch->fetch.grain);
    for (int i = 0; i < batch->piece_count; i++) {
        emit(writer, "\nbool %s(uint at, inout %s value) {\n",
             batch->piece_count > 1 ? phrase("region%d", i).text : "fetch", type);
        emit_piece(writer, &batch->pieces[i]);
        emit(writer, "}\n");
    }
    if (batch->piece_count == 1)
        return;
    emit(writer, "\nbool fetch(uint at, inout %s value) {\n", type);
    emit_keys(writer);
    emit_branch(writer, writer->launch->fetch.tree.root);
    emit(writer, "}\n");
}

/* In a generic fetch, each piece and each node is a record among the arguments, and is known by the
 * number of its first vector. A piece's starts with these. */
enum { RECORD_KIND, RECORD_NEXT };

static void fill_vector(ShaderWriter *writer) {
    while (writer->arg_count % 4)
        argument_text(writer, 0);
}

static void emit_generic_piece(ShaderWriter *writer, const Piece *piece, int kind) {
    writer->piece_args = writer->arg_count;
    argument_text(writer, kind);
    argument_text(writer, 0);
    emit_piece(writer, piece);
    fill_vector(writer);
    writer->piece_args = 0;
}

/* Keeps the arguments of a piece whose text would be the `length` bytes at `model`, and nothing
 * else. Text that has run out of room is left as it is, to be written again. */
static bool join_if_alike(ShaderWriter *writer, const Piece *piece, int kind, size_t model,
                          size_t length) {
    Text *text = &writer->text;
    size_t start = text->length;
    int arg_count = writer->arg_count;
    emit_generic_piece(writer, piece, kind);
    if (text->length >= text->capacity)
        return true;
    bool alike = text->length - start == length &&
                 memcmp(text->data + start, text->data + model, length) == 0;
    text->data[text->length = start] = '\0';
    writer->arg_count = alike ? writer->arg_count : arg_count;
    return alike;
}

/* Adds a record for each node, and links the chained pieces. Returns the root's. */
static int add_tree(ShaderWriter *writer, const int *records) {
    const Bisection *tree = &writer->launch->fetch.tree;
    int first = writer->arg_count / 4;
    for (int i = 0; i < writer->launch->batch.piece_count; i++)
        if (tree->chained >> i & 1 && writer->arg_count <= MAX_ARGS)
            writer->args[4 * records[i] + RECORD_NEXT].value = (uint32_t)records[i + 1];
    for (const BisectionNode *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
        argument_text(writer, node->key);
        argument_text(writer, node->bound);
        argument_text(writer, node->below < 0 ? records[~node->below] : first + node->below);
        argument_text(writer, node->above < 0 ? records[~node->above] : first + node->above);
    }
    return tree->root < 0 ? records[~tree->root] : first + tree->root;
}

static void emit_generic_fetch(ShaderWriter *writer, const int *records, int kinds) {
    int first_node = writer->arg_count / 4, root = add_tree(writer, records);
    bool chains = writer->launch->fetch.tree.chained != 0;
    emit(writer, "\nbool fetch(uint at, inout %s value) {\n",
         type_text(writer->launch->fetch.grain));
    emit_keys(writer);
    emit(writer, "int piece = int(%s);\n", argument_text(writer, root).text);
    emit(writer, "while (piece >= int(%s)) {\n", argument_text(writer, first_node).text);
    emit(writer, "uvec4 node = args[piece];\n");
    emit(writer, "piece = int(keys[node.x] < node.y ? node.z : node.w);\n");
    emit(writer, "}\n");
    emit(writer, "bool found = false;\n");
    if (chains)
        emit(writer, "for (; !found && piece != 0; piece = int(args[piece].y)) {\n");
    for (int kind = 0; kind < kinds; kind++) {
        emit(writer, "%s", kind ? "else " : "");
        if (kind < kinds - 1)
            emit(writer, "if (args[piece].x == %du) ", kind);
        emit(writer, "found = regions%d(piece, at, value);\n", kind);
    }
    if (chains)
        emit(writer, "}\n");
    emit(writer, "return found;\n");
    emit(writer, "}\n");
}

/* Pieces whose code comes out the same are of one kind, and share a function. */
static void emit_each_kind(ShaderWriter *writer) {
    const PieceBatch *batch = &writer->launch->batch;
    int records[MAX_IN_BATCH] = {0}, kinds = 0;
    fill_vector(writer);
    for (int i = 0; i < batch->piece_count; i++) {
        if (records[i])
            continue;
        emit(writer, "\nbool regions%d(int piece, uint at, inout %s value) {\n", kinds,
             type_text(writer->launch->fetch.grain));
        size_t model = writer->text.length;
        records[i] = writer->arg_count / 4;
        emit_generic_piece(writer, &batch->pieces[i], kinds);
        size_t length = writer->text.length - model;
        for (int other = i + 1; other < batch->piece_count; other++) {
            int record = writer->arg_count / 4;
            if (!records[other] &&
                join_if_alike(writer, &batch->pieces[other], kinds, model, length))
                records[other] = record;
        }
        emit(writer, "}\n");
        kinds++;
    }
    emit_generic_fetch(writer, records, kinds);
}

void emit_fetch(ShaderWriter *writer) {
    (is_generic(writer) ? emit_each_kind : emit_each_piece)(writer);
}
