#include "record/choice.h"

#include <glob.h>

#include "kernel/profile.h"

enum { LEAST_BUFFER = 1 << 20, MOST_BUFFER = 32 << 20, MEMORY_SHARE = 32 };

uint64_t sxt_buffer_bytes(uint64_t memory, uint64_t cpus)
{
    uint64_t bytes = MOST_BUFFER;
    while (bytes > LEAST_BUFFER && bytes * cpus > memory / MEMORY_SHARE)
        bytes /= 2;
    return bytes;
}

// `event` is SYSTEM:PATTERN, or else no tracepoint.
static struct sxt_error *look_for(const struct sxt_recorded_machine *machine, const char *event, bool *ret)
{
    const char *colon = strchr(event, ':'), *folder = sxt_events_folder(machine);
    *ret = !colon;
    if (!colon || !folder)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text pattern = {0};
    sxt_text_printf(&pattern, "%s%s/%.*s/%s/id", machine->root, folder, (int)(colon - event), event,
                    colon + 1);
    glob_t found;
    int result = glob(SXT_TRY_STRING(&pattern), GLOB_NOSORT, NULL, &found);
    globfree(&found);
    *ret = result == 0;
    return result == GLOB_NOSPACE ? sxt_no_memory() : NULL;
}

static struct sxt_error *add_group(const struct sxt_recorded_machine *machine, const char *options,
                                   pid_t recorder, struct sxt_words *words, struct sxt_text *absent)
{
    SXT_AUTO(sxt_words) struct sxt_words own = {0};
    SXT_TRY(sxt_words_split(&own, options));
    bool present = false; // An event's options follow it.
    for (size_t i = 0; i < own.list.count; i++) {
        const char *word = own.list.items[i];
        if (sxt_is(word, "-e")) {
            SXT_TRY(look_for(machine, own.list.items[i + 1], &present));
            if (!present)
                sxt_text_printf(absent, "%s%s", absent->length ? ", " : "", own.list.items[i + 1]);
        }
        SXT_TRY(present ? sxt_words_add(words, "%s", word) : NULL);
        if (present && sxt_is(word, "--exclude-perf"))
            SXT_TRY(sxt_words_add(words, "--filter=common_pid != %d", recorder));
    }
    return sxt_text_error(absent);
}

struct sxt_error *sxt_choose_perf_events(const struct sxt_recorded_machine *machine, pid_t recorder,
                                         struct sxt_monitor *monitor, struct sxt_words *words)
{
    for (const struct sxt_event_group *group = sxt_perf_tracer.groups; group->words; group++) {
        SXT_AUTO(sxt_text) struct sxt_text absent = {0};
        SXT_TRY(add_group(machine, group->words, recorder, words, &absent));
        if (absent.length && !group->without)
            return sxt_error_hint(sxt_fail(SXT_E_UNSUPPORTED,
                                           "this kernel lacks %s, without which nothing can be explained",
                                           sxt_text_string(&absent)),
                                  "boot a kernel that was built with CONFIG_EVENT_TRACING");
        if (absent.length)
            sxt_say(monitor, SXT_WARNING, "this kernel lacks %s, so %s", sxt_text_string(&absent),
                    group->without);
    }
    if (sxt_kernel_is_at_least(machine, 5, 7))
        SXT_TRY(sxt_words_add(words, "--all-cgroups"));
    else
        sxt_say(monitor, SXT_WARNING,
                "before Linux 5.7 events have no cgroup, so nothing says who used up a quota");
    return sxt_kernel_is_at_least(machine, 5, 12) ? sxt_words_add(words, "--buildid-mmap") : NULL;
}
