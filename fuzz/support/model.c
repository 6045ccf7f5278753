#include "model.h"

#include <sys/mman.h>

#include "base/file.h"
#include "index/flows/flows.h"

static const struct sxt_set *open_trace(struct temp_trace *trace)
{
    if (trace->set)
        return trace->set;
    temp_trace_declare(trace, "event { id = 0; name = \"p:a\"; fields := struct { string key; s64 n; }; };"
                              "event { id = 1; name = \"p:b\"; context := struct { string procname; };"
                              "fields := struct { f64 n; }; };"
                              "event { id = 2; name = \"p:c\"; fields := struct { string key;"
                              "enum : s64 { A = 1, B = 4, C = 7 ... 9, D = 9 } e; }; };");
    const char *const keys[] = {"x", "", "12", "a/b\xff"};
    for (uint64_t i = 0; i < 12; i++) {
        temp_trace_event(trace, i % 3, 10 * i);
        temp_trace_string(trace, keys[i % SXT_COUNT(keys)]);
        temp_trace_number(trace, i % 2 ? i : INT64_MAX - i, 64);
    }
    struct sxt_set *set = temp_trace_open(trace, NULL);
    assert_ok(SXT_PUSH(&set->streams->losses, (struct sxt_loss){.span = {55, 75}}));
    return set;
}

static struct sxt_error *check_mark(void *context, const struct sxt_span_mark *mark)
{
    (void)context;
    if (mark->field_count > SXT_MAX_SPAN_FIELDS)
        fuzz_fail("a span has too many fields");
    SXT_AUTO(sxt_text) struct sxt_text read = {0};
    sxt_text_printf(&read, "%.*s", (int)mark->name.length, mark->name.data ?: "");
    for (size_t i = 0; i < mark->field_count; i++)
        sxt_text_add(&read, mark->field_names[i]);
    return sxt_text_error(&read);
}

void fuzz_model(const void *data, size_t size)
{
    const struct sxt_set *set = open_trace(fuzz_folder());
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/model", fuzz_folder()->path);
    temp_trace_write(fuzz_folder(), "model", data, size);
    SXT_AUTO(sxt_models) struct sxt_models *models = NULL;
    if (fuzz_refused(sxt_models_load(set, &(const char *){sxt_text_string(&path)}, 1, &models)))
        return;
    SXT_AUTO(sxt_fd) int fd = memfd_create("history", 0);
    SXT_AUTO(sxt_history_writer) struct sxt_history_writer *writer = NULL;
    assert_ok(sxt_history_writer_create(fd, "history", &writer));
    if (fuzz_refused(sxt_models_run(models, set->hosts, writer)))
        return;
    if (sxt_writer_find(writer, SXT_ROOT_ATTR, sxt_str("s")) != SXT_NONE &&
        !sxt_models_write(models, set->hosts, "s"))
        fuzz_fail("the model wrote where it said that it would not");
    assert_ok(sxt_writer_finish(writer, (struct sxt_span){0, 110}));
    if (sxt_models_mark_span_classes(models, set->hosts, NULL))
        fuzz_refused(sxt_models_find_spans(models, set->hosts, &(struct sxt_span_sink){check_mark, NULL}));
    SXT_AUTO(sxt_flows) struct sxt_flows *flows = NULL;
    if (fuzz_refused(sxt_flows_open(set, models, NULL, &flows)))
        return;
    for (uint32_t step = 0; step < sxt_flows_step_count(flows); step++)
        sxt_flows_chain(flows, step, (struct sxt_delivery[SXT_MAX_HOPS]){0});
}
