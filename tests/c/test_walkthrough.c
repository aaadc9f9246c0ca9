/* docs/architecture.md follows one expression through the library. Each test writes down the values
 * at one stage, and checks that the page shows just those. */
#include <stdio.h>

#include "api/plan.h"
#include "cpu/plan/program.h"
#include "support/support.h"

static const char expression[] =
    "pad(x[:, ::-1], ((60, 60), (0, 0), (0, 0))).transpose(2, 0, 1).astype('float32') / 255";

static char page[1 << 16], shown[1 << 12];
static rst_plan *plan;

/* For the CPU that the page describes, whatever this one is. */
static int make_plan(void **state) {
    (void)state;
    FILE *file = fopen(ARCHITECTURE_PAGE, "r");
    assert_non_null(file);
    assert_in_range(fread(page, 1, sizeof page, file), 1, sizeof page - 1);
    fclose(file);

    Machine *machine = machine_get(&(rst_error){0});
    machine->isa = isa_select("ssse3");
    kernels_init(&machine->kernels, machine->isa);
    machine->near_cache = 1 << 20;
    machine->far_traffic = 2 * machine->near_cache;
    machine->last_cache = 32 << 20;
    machine_tune(machine, tuning_default());

    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_UINT8, RST_DIMS(360, 640, 3));
    rst_options options = RST_OPTIONS_INIT;
    options.threads = 1;
    plan = rst_plan_new(rst_parse(graph, expression).values, 1, &options, NULL);
    rst_graph_free(graph);
    return !plan;
}

static int free_plan(void **state) {
    (void)state;
    rst_plan_free(plan);
    return 0;
}

static Text start_block(void) {
    Text text = text_over(shown, sizeof shown);
    text_add(&text, "```text\n");
    return text;
}

static void assert_page_shows(Text *text) {
    text_add(text, "```\n");
    if (!strstr(page, shown))
        fail_msg("docs/architecture.md must have this block:\n%s", shown);
}

TEST(the_text) {
    Text text = start_block();
    text_add(&text, "%s\n", expression);
    assert_page_shows(&text);
}

static void describe_view(const Node *view, Text *text) {
    text_add(text, ": [");
    for (int a = 0; a < view->operands[0]->rank; a++) {
        int64_t origin = view->view.origin[a];
        Phrase term = phrase("%" PRId64, origin);
        for (int i = 0; i < view->rank; i++) {
            ViewAxis axis = view->view.axes[i];
            if (axis.axes >> a & 1)
                term = origin
                           ? phrase("%" PRId64 " %c %c", origin, axis.step < 0 ? '-' : '+', 'i' + i)
                           : phrase("%c", 'i' + i);
            assert_true(abs64(axis.step) <= 1);
        }
        text_add(text, "%s%s", a ? ", " : "", term.text);
    }
    text_add(text, "]");
}

TEST(the_graph) {
    static const char *const kinds[] = {
        [NODE_INPUT] = "input",     [NODE_CONSTANT] = "constant", [NODE_VIEW] = "view",
        [NODE_RESHAPE] = "reshape", [NODE_CONCAT] = "concat",     [NODE_STEP] = "step"};
    Text text = start_block();
    for (int id = 0; id < plan->job.node_count; id++) {
        const Node *node = plan->job.nodes[id];
        if (!node)
            continue;
        text_add(&text, "%2d  %-7s %-14s %s", id, rst_dtype_name(node->dtype),
                 tuple_text(node->shape, node->rank).text, kinds[node->kind]);
        for (int i = 0; i < node->operand_count; i++)
            text_add(&text, "%s %d", i ? "," : " of", node->operands[i]->id);
        if (node->kind == NODE_VIEW)
            describe_view(node, &text);
        if (node->kind == NODE_CONCAT)
            text_add(&text, ": along axis %d", node->concat.axis);
        if (node->kind == NODE_STEP)
            text_add(&text, ": %s", node->who);
        text_add(&text, "\n");
    }
    assert_page_shows(&text);
}

static void describe_form(const Region *region, int form, const char *name, Text *text) {
    text_add(text, "  %-12s%8" PRId64, name, region_base(region)[form]);
    for (int i = 0; i < region->loops; i++)
        text_add(text, "%9" PRId64, region_loop(region, i)->stride[form]);
    text_add(text, "\n");
}

TEST(the_regions) {
    Arena arena = arena_new(NULL, &(rst_error){0});
    Schedule schedule;
    assert_true(lower(&schedule, &plan->job, MAX_REUSED, &arena));
    assert_int_equal(schedule.pass_count, 1);
    Text text = start_block();
    for (const Region *region = schedule.passes->regions.top; region; region = region->next) {
        text_add(&text, "%-18sbase", "loops");
        for (int i = 0; i < region->loops; i++)
            text_add(&text, "%9" PRId64, region_loop(region, i)->count);
        text_add(&text, "\n");
        describe_form(region, FORM_DST, "output", &text);
        describe_form(region, region_source_form(region),
                      buffer_text(&plan->job, region->route.src, true).text, &text);
        for (const Visit *step = region->route.steps; step; step = step->next)
            text_add(&text, "%s%s%s", step == region->route.steps ? "  steps: " : ", ",
                     step->node->who, step->next ? "" : "\n");
    }
    arena_free(&arena);
    assert_page_shows(&text);
}

TEST(the_tasks) {
    char explanation[sizeof shown / 2];
    rst_plan_explain(plan, explanation, sizeof explanation);
    *strstr(explanation, "in place:") = '\0';
    Text text = start_block();
    text_add(&text, "%s", strstr(explanation, "pass 1:"));
    assert_page_shows(&text);
}

TEST(the_kernels) {
    const CpuPass *pass = ((const CpuProgram *)plan->program)->passes;
    const Task *task = &pass->tasks[pass->task_count - 1];
    const Body *body = task->tiles->loads.items;
    const LoopNest *plane = body->group.members;
    const Chain *chain = task->epilogues->last_chain->chain;
    const EpilogueRows *rows = task->tiles->rows;
    assert_int_equal(task->tiles->loads.count, 1);
    assert_int_equal(body->kind, BODY_DEINTERLEAVE);
    assert_int_equal(chain->count, 2);
    assert_int_equal(chain->links[0].kind, LINK_LOAD(NUMBER_U8));
    assert_int_equal(chain->links[1].kind, LINK_WITH_ONE(STEP_DIVIDE));

    Text text = start_block();
    text_add(&text, "deinterleave[%" PRId64 "][%d]  %" PRId64 " rows of %" PRId64 " pixels, %s\n",
             plane->size, body->group.count, dims_items(plane->dims + 1, plane->rank - 1),
             plane->dims->count, plane->dims->stride[SRC] < 0 ? "mirrored" : "in order");
    text_add(&text,
             "chain               %" PRId64 " rows of %" PRId64
             " elements: load uint8, divide, store float32\n",
             *rows->counts, rows->length);
    assert_page_shows(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_text), cmocka_unit_test(the_graph),
                                       cmocka_unit_test(the_regions), cmocka_unit_test(the_tasks),
                                       cmocka_unit_test(the_kernels)};
    return cmocka_run_group_tests(tests, make_plan, free_plan);
}
