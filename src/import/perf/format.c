// perf.data as an input format.
#include <unistd.h>

#include "import/perf/converter.h"
#include "import/perf/header.h"

static enum sxt_likelihood probe(struct sxt_str head)
{
    return sxt_perf_has_magic(head) ? SXT_IS : SXT_IS_NOT;
}

static struct sxt_error *add_to_key(void *key, const char *path)
{
    return sxt_cache_key_add_file(key, path);
}

static struct sxt_error *add_companions(const char *path, struct sxt_cache_key *key)
{
    SXT_AUTO_FREE char *state = SXT_TRY_ALLOC(sxt_perf_saved_state_of(path));
    SXT_TRY(*state ? sxt_cache_key_add_file(key, state) : NULL);
    return sxt_perf_visit_parts(path, add_to_key, key);
}

static struct sxt_error *check_attrs(const struct sxt_perf_recording *recording)
{
    const char *problem = NULL;
    if (!recording->attrs.count)
        problem = "perf's output ends before it says what was recorded";
    else if (recording->attrs.count > 1 && !recording->id_at)
        problem = "the recording has several kinds of event, and its samples do not say which they are";
    return problem ? sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "%s", problem), recording->conversion->path,
                                         SXT_NO_OFFSET)
                   : NULL;
}

// The same kernel gives its tracepoints the same numbers, so a user can supply what a killed perf never
// wrote.
static struct sxt_error *borrow_formats(struct sxt_perf_recording *recording,
                                        struct sxt_perf_recording *lender)
{
    const char *path =
        SXT_TRY_ALLOC(sxt_arena_printf(&recording->arena, "%s.formats", recording->conversion->path));
    if (!recording->complaints || recording->tracing.tracepoints.count || access(path, F_OK) != 0)
        return NULL;
    SXT_AUTO(sxt_perf_survey) struct sxt_perf_survey survey = SXT_PERF_SURVEY;
    SXT_TRY(sxt_perf_read_header(lender, path));
    SXT_TRY(lender->piped ? sxt_perf_survey_run(&survey, lender) : NULL);
    struct sxt_tracing_data own = recording->tracing;
    recording->tracing = lender->tracing;
    lender->tracing = own;
    recording->hostname = lender->hostname;
    recording->release = lender->release;
    recording->architecture = lender->architecture;
    return NULL;
}

static void say_what_is_left_out(const struct sxt_perf_recording *recording)
{
    struct sxt_monitor *remarks = recording->conversion->remarks;
    bool has_stacks = false, lacks_formats = false, has_switches = false;
    for (size_t i = 0; i < recording->attrs.count; i++) {
        const struct sxt_perf_attr *attr = &recording->attrs.items[i];
        has_stacks |= attr->samples && attr->sample_type & PERF_SAMPLE_STACK_USER;
        if (!attr->samples || attr->type != PERF_TYPE_TRACEPOINT)
            continue;
        const struct sxt_tracepoint *tracepoint = sxt_tracepoint_find(&recording->tracing, attr->config);
        lacks_formats |= !tracepoint;
        has_switches |= tracepoint && strcmp(tracepoint->name, "sched_switch") == 0;
    }
    if (lacks_formats)
        sxt_say(
            remarks, SXT_WARNING,
            "the formats of tracepoints are missing, as perf writes them last, so their events have a time, "
            "a CPU and a thread, but only the bytes of their fields; to supply them, run `perf record -o "
            "FILE.formats true` on that machine with the same -e options, and put the result beside FILE");
    if (has_switches && recording->follows_threads && !recording->has_switches)
        sxt_say(
            remarks, SXT_NOTE,
            "perf followed only some threads, so it shows when they left a CPU, but seldom when they came "
            "back; for that, record with -a or --switch-events");
    if (has_stacks)
        sxt_say(remarks, SXT_NOTE,
                "copies of stacks are not unwound, so call chains have only the kernel's frames; for a "
                "program's, record with --call-graph fp");
    if (recording->has_hardware_trace)
        sxt_say(remarks, SXT_NOTE,
                "its hardware trace is not decoded; to make samples of that: perf inject --itrace -i FILE -o "
                "OUT");
    if (recording->has_counts)
        sxt_say(remarks, SXT_NOTE, "the counts of `perf stat record` are not events");
}

static struct sxt_error *convert(struct sxt_conversion *conversion)
{
    SXT_AUTO(sxt_perf_recording) struct sxt_perf_recording recording = {.conversion = conversion};
    SXT_AUTO(sxt_perf_survey) struct sxt_perf_survey survey = SXT_PERF_SURVEY;
    SXT_AUTO(sxt_perf_recording) struct sxt_perf_recording lender = {.conversion = conversion};
    SXT_TRY(sxt_perf_read_header(&recording, conversion->path));
    SXT_TRY(sxt_perf_survey_run(&survey, &recording));
    SXT_TRY(check_attrs(&recording));
    SXT_TRY(borrow_formats(&recording, &lender));
    SXT_TRY(sxt_perf_read_saved_state(&recording));
    say_what_is_left_out(&recording);
    const char *folder;
    SXT_TRY(conversion->create_folder(conversion, &folder));
    return sxt_perf_write_trace(&recording, &survey, folder);
}

const struct sxt_input_format sxt_perf_format = {
    .name = "perf",
    .version = 2,
    .contents = "perf.data",
    .probe = probe,
    .convert = convert,
    .add_companions = add_companions,
};
