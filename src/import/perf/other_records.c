#include "import/perf/other_records.h"

#include "import/perf/sample.h"

// What follows a record's head. Past its end there are zeros.
struct record_body {
    const struct sxt_perf_recording *recording;
    const uint8_t *bytes;
    size_t size;
};

static uint64_t number_at(const struct record_body *body, size_t at, unsigned size)
{
    return at + size <= body->size ? sxt_load_number(body->bytes + at, size, body->recording->big_endian) : 0;
}

static int32_t id_at(const struct record_body *body, size_t at)
{
    return (int32_t)number_at(body, at, 4);
}

static struct sxt_str text_at(const struct record_body *body, size_t at)
{
    const char *text = (const char *)body->bytes + SXT_MIN(at, body->size);
    return (struct sxt_str){text, strnlen(text, body->size - SXT_MIN(at, body->size))};
}

// The header calls the kernel "[kernel.kallsyms]", and its mapping adds the name of a symbol to that.
static struct sxt_str build_id_of(const struct sxt_perf_recording *recording, struct sxt_str path)
{
    static const char kernel[] = "[kernel.kallsyms]";
    uint32_t index =
        sxt_interner_find(&recording->binaries, sxt_str_starts(path, kernel) ? sxt_str(kernel) : path);
    return index < recording->build_ids.count ? recording->build_ids.items[index] : (struct sxt_str){0};
}

static void read_mapping(const struct record_body *body, struct sxt_perf_record from,
                         struct sxt_sideband *ret)
{
    enum { ADDRESS = 8, LENGTH = 16, OFFSET = 24, PATH = 32 };
    enum { BUILD_ID_SIZE = 32, BUILD_ID = 36, BUILD_ID_BYTES = 20, PATH2 = 64 };
    struct sxt_sideband_head *head = &ret->head;
    bool second = from.type == PERF_RECORD_MMAP2;
    head->address = number_at(body, ADDRESS, 8);
    head->length = number_at(body, LENGTH, 8);
    head->offset = number_at(body, OFFSET, 8);
    if ((from.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        head->flags |= SXT_SIDEBAND_KERNEL;
    if (from.misc & PERF_RECORD_MISC_MMAP_DATA)
        head->flags |= SXT_SIDEBAND_DATA;
    ret->text = text_at(body, second ? PATH2 : PATH);
    if (second && from.misc & PERF_RECORD_MISC_MMAP_BUILD_ID && body->size >= PATH2)
        ret->build_id = (struct sxt_str){(const char *)body->bytes + BUILD_ID,
                                         SXT_MIN(body->bytes[BUILD_ID_SIZE], (size_t)BUILD_ID_BYTES)};
    else
        ret->build_id = build_id_of(body->recording, ret->text);
}

static struct sxt_error *give_namespaces(const struct record_body *body, struct sxt_sideband *record,
                                         sxt_perf_sideband_fn *take, void *context)
{
    static const char *const types[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    enum { COUNT = 8, FIRST_INODE = 24, ENTRY_BYTES = 16 };
    for (size_t i = 0; i < SXT_MIN(number_at(body, COUNT, 8), SXT_COUNT(types)); i++) {
        record->text = sxt_str(types[i]);
        record->head.id = number_at(body, FIRST_INODE + i * ENTRY_BYTES, 8);
        SXT_TRY(record->head.id ? take(context, record) : NULL);
    }
    return NULL;
}

struct sxt_error *sxt_perf_to_sideband(const struct sxt_perf_recording *recording,
                                       const struct sxt_perf_ordered *from, sxt_perf_sideband_fn *take,
                                       void *context)
{
    struct sxt_perf_record in = from->record;
    struct record_body body = {recording, in.bytes + SXT_PERF_HEAD_BYTES, in.size - SXT_PERF_HEAD_BYTES};
    struct sxt_perf_sample trailer;
    sxt_perf_parse_trailer(recording, &recording->attrs.items[from->attr], in, &trailer);
    const struct sxt_perf_id *id = trailer.cpu < 0 ? sxt_perf_find_id(recording, trailer.id) : NULL;
    struct sxt_sideband out = {.head = {.time = from->time ? (sxt_ns)from->time : SXT_NS_MIN,
                                        .cpu = !from->time ? -1
                                               : id        ? id->cpu
                                                           : trailer.cpu,
                                        .pid = id_at(&body, 0),
                                        .tid = id_at(&body, 4)}};
    struct sxt_sideband_head *head = &out.head;
    unsigned mode = in.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return NULL;
    switch (in.type) {
    case PERF_RECORD_COMM:
        head->kind = SXT_SIDEBAND_NAME;
        head->flags = in.misc & PERF_RECORD_MISC_COMM_EXEC ? SXT_SIDEBAND_EXEC : 0;
        out.text = text_at(&body, 8);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        head->kind = in.type == PERF_RECORD_FORK ? SXT_SIDEBAND_FORK : SXT_SIDEBAND_EXIT;
        head->flags = in.misc & PERF_RECORD_MISC_FORK_EXEC ? SXT_SIDEBAND_EXEC : 0;
        head->other_pid = id_at(&body, 4);
        head->tid = id_at(&body, 8);
        head->other_tid = id_at(&body, 12);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        head->kind = SXT_SIDEBAND_MAPPING;
        read_mapping(&body, in, &out);
        break;
    case PERF_RECORD_KSYMBOL:
        head->kind = SXT_SIDEBAND_SYMBOL;
        head->flags = SXT_SIDEBAND_KERNEL;
        if (number_at(&body, 14, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
            head->flags |= SXT_SIDEBAND_REMOVED;
        head->pid = head->tid = -1;
        head->address = number_at(&body, 0, 8);
        head->length = number_at(&body, 8, 4);
        out.text = text_at(&body, 16);
        break;
    case PERF_RECORD_CGROUP:
        head->kind = SXT_SIDEBAND_CGROUP;
        head->pid = head->tid = -1;
        head->id = number_at(&body, 0, 8);
        out.text = text_at(&body, 8);
        break;
    case PERF_RECORD_NAMESPACES:
        head->kind = SXT_SIDEBAND_NAMESPACE;
        return give_namespaces(&body, &out, take, context);
    case PERF_RECORD_SWITCH_CPU_WIDE:
        head->flags = SXT_SIDEBAND_CPU_WIDE;
        head->other_pid = head->pid;
        head->other_tid = head->tid;
        __attribute__((fallthrough));
    case PERF_RECORD_SWITCH:
        head->kind = in.misc & PERF_RECORD_MISC_SWITCH_OUT ? SXT_SIDEBAND_SWITCH_OUT : SXT_SIDEBAND_SWITCH_IN;
        head->flags |= in.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SXT_SIDEBAND_PREEMPTED : 0;
        head->pid = trailer.pid;
        head->tid = trailer.tid;
        break;
    default:
        return NULL;
    }
    return take(context, &out);
}
