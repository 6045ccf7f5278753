#include "import/perf/sample.h"

// Past the end it gives zeros, and remembers.
struct sample_cursor {
    const uint8_t *at, *end;
    bool big_endian, overrun;
};

SXT_ALWAYS_INLINE struct sxt_perf_list take_list(struct sample_cursor *cursor, uint64_t count, size_t size)
{
    struct sxt_perf_list list = {cursor->at, count};
    if (SXT_UNLIKELY(count > SXT_PERF_LARGEST_RECORD || count * size > (size_t)(cursor->end - cursor->at))) {
        cursor->overrun = true;
        list.count = 0;
    }
    cursor->at += list.count * size;
    return list;
}

SXT_ALWAYS_INLINE uint64_t take(struct sample_cursor *cursor, unsigned size)
{
    struct sxt_perf_list one = take_list(cursor, 1, size);
    return one.count ? sxt_load_number(one.items, size, cursor->big_endian) : 0;
}

SXT_ALWAYS_INLINE uint64_t take_if(struct sample_cursor *cursor, uint64_t present)
{
    return present ? take(cursor, 8) : 0;
}

// A group has the times once, before its members. A lone counter has them between its value and its id.
static void take_values(struct sample_cursor *cursor, uint64_t format, struct sxt_perf_sample *sample)
{
    int times =
        __builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = take(cursor, 8);
        take_list(cursor, (uint64_t)times, 8);
        times = 0;
    }
    sample->id_gap = (uint8_t)(format & PERF_FORMAT_ID ? 1 + times : 0);
    sample->stride =
        (uint8_t)(1 + times + __builtin_popcountll(format & (PERF_FORMAT_ID | SXT_PERF_FORMAT_LOST)));
    sample->values = take_list(cursor, count, (size_t)8 * sample->stride);
}

// There are none where the first word, their ABI, is 0.
static struct sxt_perf_list take_registers(struct sample_cursor *cursor, uint64_t present, uint64_t mask)
{
    return take_list(cursor, take_if(cursor, present) ? (uint64_t)__builtin_popcountll(mask) : 0, 8);
}

static void take_rare(struct sample_cursor *cursor, const struct sxt_perf_attr *attr,
                      struct sxt_perf_sample *sample)
{
    uint64_t type = attr->sample_type;
    struct sxt_perf_rare_fields *rare = &sample->rare;
    *rare = (struct sxt_perf_rare_fields){0};
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        uint64_t count = take(cursor, 8);
        take_if(cursor, attr->branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
        rare->branches = take_list(cursor, count, 24);
        take_list(cursor, attr->branch_type & SXT_PERF_BRANCH_COUNTERS ? count : 0, 8);
    }
    rare->user_regs = take_registers(cursor, type & PERF_SAMPLE_REGS_USER, attr->user_regs);
    uint64_t stack_bytes = take_list(cursor, take_if(cursor, type & PERF_SAMPLE_STACK_USER), 1).count;
    rare->user_stack_size = take_if(cursor, stack_bytes);
    rare->weight = take_if(cursor, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
    if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
        rare->weight2 = (uint16_t)(rare->weight >> 32);
        rare->weight3 = rare->weight >> 48;
        rare->weight = (uint32_t)rare->weight;
    }
    rare->data_source = take_if(cursor, type & PERF_SAMPLE_DATA_SRC);
    rare->transaction = take_if(cursor, type & PERF_SAMPLE_TRANSACTION);
    rare->interrupt_regs = take_registers(cursor, type & PERF_SAMPLE_REGS_INTR, attr->interrupt_regs);
    rare->phys_addr = take_if(cursor, type & PERF_SAMPLE_PHYS_ADDR);
    sample->cgroup = take_if(cursor, type & PERF_SAMPLE_CGROUP);
    rare->data_page_size = take_if(cursor, type & PERF_SAMPLE_DATA_PAGE_SIZE);
    rare->code_page_size = take_if(cursor, type & PERF_SAMPLE_CODE_PAGE_SIZE);
    rare->aux_size = take_list(cursor, take_if(cursor, type & PERF_SAMPLE_AUX), 1).count;
}

SXT_ALWAYS_INLINE bool parse_sample(bool big_endian, const struct sxt_perf_attr *attr,
                                    struct sxt_perf_record record, struct sxt_perf_sample *ret)
{
    const uint8_t *bytes = record.bytes;
    if (SXT_UNLIKELY(record.size < attr->fixed_end))
        return false;
    ret->ip = attr->ip_at ? sxt_load_number(bytes + attr->ip_at, 8, big_endian) : 0;
    ret->pid = attr->thread_at ? (int32_t)sxt_load_number(bytes + attr->thread_at, 4, big_endian) : -1;
    ret->tid = attr->thread_at ? (int32_t)sxt_load_number(bytes + attr->thread_at + 4, 4, big_endian) : -1;
    ret->addr = attr->addr_at ? sxt_load_number(bytes + attr->addr_at, 8, big_endian) : 0;
    ret->cpu = attr->cpu_at ? (int32_t)sxt_load_number(bytes + attr->cpu_at, 4, big_endian) : -1;
    ret->period = attr->period_at ? sxt_load_number(bytes + attr->period_at, 8, big_endian) : attr->period;
    struct sample_cursor cursor = {bytes + attr->fixed_end, bytes + record.size, big_endian, false};
    uint64_t type = attr->sample_type;
    // Copies of the cursor go to the slow paths, so that it stays in registers here.
    if (SXT_UNLIKELY(type & PERF_SAMPLE_READ)) {
        struct sample_cursor copy = cursor;
        take_values(&copy, attr->read_format, ret);
        cursor = copy;
    }
    ret->callchain = take_list(&cursor, take_if(&cursor, type & PERF_SAMPLE_CALLCHAIN), 8);
    ret->raw = take_list(&cursor, type & PERF_SAMPLE_RAW ? take(&cursor, 4) : 0, 1);
    if (SXT_UNLIKELY(type & SXT_PERF_RARE_FIELDS)) {
        struct sample_cursor copy = cursor;
        take_rare(&copy, attr, ret);
        return !copy.overrun;
    }
    ret->cgroup = take_if(&cursor, type & PERF_SAMPLE_CGROUP);
    return !cursor.overrun;
}

bool sxt_perf_parse_sample(const struct sxt_perf_recording *recording, const struct sxt_perf_attr *attr,
                           const struct sxt_perf_record *record, struct sxt_perf_sample *ret)
{
    return recording->big_endian ? parse_sample(true, attr, *record, ret)
                                 : parse_sample(false, attr, *record, ret);
}

void sxt_perf_parse_trailer(const struct sxt_perf_recording *recording, const struct sxt_perf_attr *attr,
                            struct sxt_perf_record record, struct sxt_perf_sample *ret)
{
    uint64_t type = attr->sample_type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                         PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    int size = 8 * __builtin_popcountll(type);
    if (!(attr->flags & SXT_PERF_SAMPLE_ID_ALL) || size > record.size - SXT_PERF_HEAD_BYTES)
        type = size = 0;
    const uint8_t *end = record.bytes + record.size;
    struct sample_cursor cursor = {end - size, end, recording->big_endian, false};
    ret->pid = type & PERF_SAMPLE_TID ? (int32_t)take(&cursor, 4) : -1;
    ret->tid = type & PERF_SAMPLE_TID ? (int32_t)take(&cursor, 4) : -1;
    take_if(&cursor, type & PERF_SAMPLE_TIME);
    ret->id = take_if(&cursor, type & PERF_SAMPLE_ID);
    take_if(&cursor, type & PERF_SAMPLE_STREAM_ID);
    ret->cpu = type & PERF_SAMPLE_CPU ? (int32_t)take(&cursor, 4) : -1;
    take_list(&cursor, type & PERF_SAMPLE_CPU ? 1 : 0, 4);
    if (type & PERF_SAMPLE_IDENTIFIER)
        ret->id = take(&cursor, 8);
}
