// Pairs the issue of a block request with its completion.
#include "kernel/block_requests.h"
#include "timing/io.h"
#include "trace/cursor.h"

enum { MAX_DISKS = 200000, SECTOR_BYTES = 512 };

static const char *const direction_names[] = {"read", "write", "discard", "flush", "other"};

struct request {
    struct sxt_start start;
    bool failed;
};

struct sxt_io_requests {
    struct sxt_timing *timing;
    struct sxt_block_requests requests;
    SXT_ARRAY(struct request) pool; // By their numbers there.
    struct sxt_map disks;           // From a device to `disk_names`.
    struct sxt_interner disk_names;
    struct sxt_text name;
};

static struct sxt_error *issue(struct sxt_io_requests *requests, const struct sxt_kernel_event *event,
                               const struct sxt_block_extent *extent)
{
    struct sxt_timing *timing = requests->timing;
    struct sxt_who who = sxt_timing_who(event, event->current);
    if (who.tid == SXT_UNKNOWN_ID)
        who.tid = sxt_kernel_integer(event->cls, event->event, SXT_K_TID);
    SXT_TRY(sxt_timing_name(timing, sxt_kernel_text(event->cls, event->event, SXT_K_COMM), &who));
    if (timing->machine->cpus_in_gap) { // Its completion may be among what is lost.
        sxt_timing_abandon(timing, event, who);
        return NULL;
    }
    size_t before = requests->requests.count;
    uint32_t number;
    SXT_TRY(sxt_block_requests_issue(&requests->requests, timing->machine, event, extent, &number));
    if (number == SXT_NONE)
        return sxt_error_hint(
            sxt_fail(SXT_E_LIMIT, "more than %d block requests never complete", SXT_MAX_BLOCK_REQUESTS),
            "record block_rq_complete for every disk that has block_rq_issue");
    SXT_TRY(SXT_REACH(&requests->pool, number));
    struct request *request = &requests->pool.items[number];
    if (requests->requests.count == before)
        sxt_timing_cancel(timing, &request->start);
    request->failed = false;
    return sxt_timing_begin(timing, event, who, &request->start);
}

static struct sxt_error *finish(struct sxt_io_requests *requests, const struct sxt_kernel_event *event,
                                struct request *request, const struct sxt_block_extent *whole)
{
    struct sxt_text *name = &requests->name;
    uint32_t disk = sxt_map_get(&requests->disks, whole->device);
    const char *saved;
    name->length = 0;
    if (disk != SXT_NONE)
        sxt_text_add(name, requests->disk_names.strings.items[disk].data);
    else if ((saved = sxt_saved_disk_name(requests->timing->machine, whole->device)))
        sxt_text_add(name, saved);
    else
        sxt_text_device(name, whole->device);
    sxt_text_char(name, ' ');
    sxt_text_add(name, direction_names[whole->direction]);
    SXT_TRY(sxt_text_error(name));
    struct sxt_ending ending = {
        .name = sxt_bytes(name->data, name->length),
        .failed = request->failed,
        .details = {sxt_uint(whole->sectors * SECTOR_BYTES),
                    whole->sectors ? sxt_uint(whole->sector) : sxt_null()},
    };
    return sxt_timing_end(requests->timing, event, &request->start, &ending);
}

static struct sxt_error *complete(struct sxt_io_requests *requests, const struct sxt_kernel_event *event,
                                  const struct sxt_block_extent *extent)
{
    bool completes = event->cls->kind == SXT_KERNEL_BLOCK_COMPLETE;
    size_t before = requests->requests.count;
    uint32_t number;
    SXT_TRY(sxt_block_requests_end(&requests->requests, event, extent, &number));
    if (number == SXT_NONE) {
        // What waited for a flush completes too, though it was never issued.
        if (completes && (extent->sectors || extent->direction == SXT_BLOCK_FLUSH))
            sxt_timing_stray(requests->timing, event);
        return NULL;
    }
    struct request *request = &requests->pool.items[number];
    if (!completes) {
        sxt_timing_cancel(requests->timing, &request->start);
        return NULL;
    }
    int64_t error = sxt_kernel_integer(event->cls, event->event, SXT_K_RESULT);
    request->failed |= error && error != SXT_UNKNOWN_ID;
    return requests->requests.count < before
               ? finish(requests, event, request, &requests->requests.pool.items[number].whole)
               : NULL;
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct sxt_block_extent extent;
    if (!sxt_read_extent(event, &extent))
        return NULL;
    return event->cls->kind == SXT_KERNEL_BLOCK_ISSUE ? issue(context, event, &extent)
                                                      : complete(context, event, &extent);
}

// Any CPU may have taken the completion.
static struct sxt_error *cpu_changed(void *context, const struct sxt_cpu *cpu, enum sxt_fact fact,
                                     sxt_ns time)
{
    struct sxt_io_requests *requests = context;
    (void)time;
    if (fact == SXT_FACT_COVERAGE && cpu->in_gap)
        sxt_block_requests_deinit(&requests->requests);
    return NULL;
}

static struct sxt_error *name_disk(struct sxt_io_requests *requests, const struct sxt_kernel_class *cls,
                                   const struct sxt_event *event)
{
    struct sxt_str name = sxt_kernel_text(cls, event, SXT_K_NAME);
    if (!name.length || requests->disks.count >= MAX_DISKS)
        return NULL;
    uint32_t number;
    SXT_TRY(sxt_intern(&requests->disk_names, name, &number));
    return sxt_map_put(&requests->disks, (uint64_t)sxt_kernel_integer(cls, event, SXT_K_DEVICE), number);
}

// The state dump comes after the first requests, so it is read ahead.
static struct sxt_error *read_disk_names(struct sxt_io_requests *requests)
{
    const struct sxt_machine *machine = requests->timing->machine;
    const struct sxt_set *set = machine->set;
    const struct sxt_kernel_layout *layout = &machine->layout;
    SXT_AUTO(sxt_kernel_choice) struct sxt_kernel_choice choice = {0};
    SXT_TRY(sxt_kernel_choice_init(&choice, set, layout, SXT_KIND(DUMP_DISK)));
    for (size_t i = layout->first; i < (size_t)layout->first + layout->count; i++)
        choice.classes[i] |= strcmp(set->classes[i]->name, "lttng_statedump_end") == 0;

    struct sxt_selection selection = {
        .span = SXT_ALL_TIME, .classes = choice.classes, .streams = choice.streams};
    SXT_EACH_EVENT(event, set, &selection) {
        const struct sxt_kernel_class *cls = sxt_kernel_meaning(layout, event->cls);
        if (!cls)
            return NULL;
        SXT_TRY(name_disk(requests, cls, event));
    }
    return NULL;
}

struct sxt_error *sxt_io_requests_create(struct sxt_timing *timing, struct sxt_observer *observer,
                                         struct sxt_io_requests **ret)
{
    SXT_AUTO(sxt_io_requests) struct sxt_io_requests *requests = SXT_TRY_ALLOC(calloc(1, sizeof(*requests)));
    requests->timing = timing;
    if (timing->machine->layout.kinds & SXT_KIND(DUMP_DISK))
        SXT_TRY(read_disk_names(requests));
    *observer = (struct sxt_observer){.context = requests,
                                      .kinds = SXT_BLOCK_KINDS | SXT_KIND(BLOCK_REQUEUE),
                                      .event = observe,
                                      .cpu_changed = cpu_changed};
    *ret = SXT_TAKE(requests);
    return NULL;
}

void sxt_io_requests_finish(struct sxt_io_requests *requests)
{
    SXT_EACH(request, &requests->pool)
        sxt_timing_leave_open(requests->timing, &request->start);
}

void sxt_io_requests_destroy(struct sxt_io_requests *requests)
{
    if (!requests)
        return;
    for (size_t i = 0; i < requests->pool.count; i++)
        sxt_text_deinit(&requests->pool.items[i].start.groups);
    free(requests->pool.items);
    sxt_block_requests_deinit(&requests->requests);
    sxt_map_deinit(&requests->disks);
    sxt_interner_deinit(&requests->disk_names);
    sxt_text_deinit(&requests->name);
    free(requests);
}
