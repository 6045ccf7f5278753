#include "kernel/disks.h"

#include "history/schema.h"

enum { MAX_DISKS = 4096 };

struct sxt_disk {
    sxt_attr folder, requests; // The root until its first request, so that unused disks are left out.
    struct sxt_state name;
    int64_t in_flight;
};

uint64_t sxt_disks_kinds(const struct sxt_disks *disks)
{
    const uint64_t ends = SXT_KIND(BLOCK_ISSUE) | SXT_KIND(BLOCK_COMPLETE);
    return (disks->machine->layout.kinds & ends) == ends
               ? ends | SXT_KIND(BLOCK_REQUEUE) | SXT_KIND(DUMP_DISK)
               : 0;
}

static void record_count(const struct sxt_disks *disks, const struct sxt_disk *disk, bool known, sxt_ns time)
{
    if (disk->folder)
        sxt_writer_set(disks->writer, disk->requests, time,
                       known ? sxt_writer_state(disks->writer, sxt_int(disk->in_flight)) : SXT_UNKNOWN);
}

static void record_name(const struct sxt_disks *disks, const struct sxt_disk *disk)
{
    if (disk->folder && disk->name.kind == SXT_STATE_STRING)
        sxt_writer_set(disks->writer, sxt_writer_attr(disks->writer, disk->folder, sxt_str(SXT_ATTR_NAME)),
                       disks->machine->span.begin, disk->name);
}

static struct sxt_error *add_folder(const struct sxt_disks *disks, struct sxt_disk *disk, uint64_t device)
{
    SXT_AUTO(sxt_text) struct sxt_text name = {0};
    sxt_text_device(&name, device);
    sxt_attr top = sxt_writer_attr(disks->writer, SXT_ROOT_ATTR, sxt_str(SXT_ATTR_DISKS));
    disk->folder = sxt_writer_attr(disks->writer, top, sxt_str(sxt_text_string(&name)));
    disk->requests = sxt_writer_attr(disks->writer, disk->folder, sxt_str(SXT_ATTR_REQUESTS));
    const char *saved = sxt_saved_disk_name(disks->machine, device);
    if (saved)
        disk->name = sxt_writer_state(disks->writer, sxt_string(saved));
    record_name(disks, disk);
    return sxt_text_error(&name);
}

struct sxt_error *sxt_disks_observe(struct sxt_disks *disks, const struct sxt_kernel_event *event)
{
    uint64_t device = (uint64_t)sxt_integer_of(event, SXT_K_DEVICE);
    uint32_t number = sxt_map_get(&disks->numbers, device);
    if (number == SXT_NONE) {
        if (disks->list.count == MAX_DISKS)
            return NULL;
        number = (uint32_t)disks->list.count;
        SXT_TRY(SXT_REACH(&disks->list, number));
        SXT_TRY(sxt_map_put(&disks->numbers, device, number));
    }
    struct sxt_disk *disk = &disks->list.items[number];
    if (event->cls->kind == SXT_KERNEL_DUMP_DISK) {
        struct sxt_str name = sxt_kernel_text(event->cls, event->event, SXT_K_NAME);
        if (name.length)
            disk->name = sxt_writer_state(disks->writer, sxt_bytes(name.data, name.length));
        record_name(disks, disk);
        return NULL;
    }
    struct sxt_block_extent extent;
    if (!sxt_read_extent(event, &extent))
        return NULL;
    if (!disk->folder)
        SXT_TRY(add_folder(disks, disk, device));
    bool covered = !disks->machine->cpus_in_gap;
    struct sxt_block_requests *requests = &disks->requests;
    int64_t before = (int64_t)requests->count;
    uint32_t request;
    if (covered)
        SXT_TRY(event->cls->kind == SXT_KERNEL_BLOCK_ISSUE
                    ? sxt_block_requests_issue(requests, disks->machine, event, &extent, &request)
                    : sxt_block_requests_end(requests, event, &extent, &request));
    disk->in_flight += (int64_t)requests->count - before;
    record_count(disks, disk, covered && requests->count < SXT_MAX_BLOCK_REQUESTS, event->time);
    return NULL;
}

// Any CPU may have taken a completion.
void sxt_disks_coverage_changed(struct sxt_disks *disks, bool in_gap, sxt_ns time)
{
    sxt_block_requests_deinit(&disks->requests);
    for (size_t i = 0; i < disks->list.count; i++) {
        disks->list.items[i].in_flight = 0;
        record_count(disks, &disks->list.items[i], !in_gap && !disks->machine->cpus_in_gap, time);
    }
}

void sxt_disks_deinit(struct sxt_disks *disks)
{
    free(disks->list.items);
    sxt_map_deinit(&disks->numbers);
    sxt_block_requests_deinit(&disks->requests);
}
