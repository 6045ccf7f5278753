#include "conversion.h"

#include "harness.h"

struct trial {
    struct sxt_conversion base;
    struct temp_trace *folder;
};

static void trial_cleanup(struct trial *trial)
{
    if (trial->folder)
        temp_trace_destroy(trial->folder);
}

static struct sxt_error *create_folder(struct sxt_conversion *conversion, const char **ret)
{
    struct trial *trial = (struct trial *)conversion;
    trial->folder = temp_trace_create();
    *ret = trial->folder->path;
    return NULL;
}

static struct sxt_error *note_damage(struct sxt_conversion *conversion, struct sxt_error *err)
{
    (void)conversion;
    fuzz_refused(err);
    return NULL;
}

static void check_order(void *context, const struct sxt_event *event)
{
    sxt_ns *last = context;
    if (event->time < *last)
        fuzz_fail("time falls from %" PRId64 " to %" PRId64, *last, event->time);
    *last = event->time;
}

void fuzz_conversion(const struct sxt_input_format *format, const uint8_t *data, size_t size)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/input", fuzz_folder()->path);
    temp_trace_write(fuzz_folder(), "input", data, size);
    SXT_AUTO(trial)
    struct trial trial = {
        .base = {.path = sxt_text_string(&path), .create_folder = create_folder, .note_damage = note_damage}};
    if (format->probe((struct sxt_str){(const char *)data, size}) == SXT_IS_NOT ||
        fuzz_refused(format->convert(&trial.base)))
        return;
    const struct sxt_set *set = temp_trace_open(trial.folder, &(struct sxt_open_options){.jobs = 1});
    sxt_ns last = SXT_NS_MIN;
    visit_events(set, &SXT_EVERYTHING, check_order, &last);
    if (sxt_damage_count(set->damage))
        fuzz_fail("the trace that was written is damaged");
}
