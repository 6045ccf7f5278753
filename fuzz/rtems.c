// RTEMS record streams. Whatever the input, the trace must open undamaged, with every event that was counted.
//
// An input is one or more dumps with a mark between them. Its size picks the size of the pieces.
#include "import/rtems/converter.h"
#include "support/harness.h"
#include "support/record_stream.h"

#define MARK "@DUMP"
enum { MARK_BYTES = sizeof(MARK) - 1 };

const char fuzz_words[] =
    MARK " \x11\x11\x11\x11\xc1\x4e\xe1\x82 \x44\x44\x44\x44\x82\xe1\x4e\xc1 \xff\xff\xff\xff";

static struct sxt_error *feed_dumps(struct sxt_rtems_converter *converter, const uint8_t *data, size_t size)
{
    size_t piece = size % 3 ? size : 1 + size % 29;
    for (const uint8_t *at = data, *end = data + size;; at += MARK_BYTES) {
        const uint8_t *mark = memmem(at, (size_t)(end - at), MARK, MARK_BYTES), *stop = mark ? mark : end;
        for (size_t taken; at < stop; at += taken) {
            taken = SXT_MIN(piece, (size_t)(stop - at));
            SXT_TRY(sxt_rtems_feed(converter, at, taken));
            if (taken && *at == 'F')
                SXT_TRY(sxt_rtems_flush(converter));
        }
        if (!mark)
            return NULL;
        SXT_TRY(sxt_rtems_restart(converter));
    }
}

static void check_order(void *context, const struct sxt_event *event)
{
    sxt_ns *last = context;
    if (event->time < *last)
        fuzz_fail("time falls from %" PRId64 " to %" PRId64, *last, event->time);
    *last = event->time;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SXT_AUTO(temp_trace) struct temp_trace *folder = temp_trace_create();
    SXT_AUTO(sxt_rtems_converter) struct sxt_rtems_converter *converter = NULL;
    assert_ok(sxt_rtems_converter_create(&(struct sxt_rtems_options){.folder = folder->path}, &converter));
    fuzz_refused(feed_dumps(converter, data, size));
    fuzz_refused(sxt_rtems_finish(converter));
    uint64_t written = sxt_rtems_count(converter).events;
    if (!written)
        return 0;
    const struct sxt_set *set = temp_trace_open(folder, &(struct sxt_open_options){.jobs = 1});
    sxt_ns last = 0;
    size_t read = visit_events(set, &SXT_EVERYTHING, check_order, &last);
    size_t damage = sxt_damage_count(set->damage);
    if (read != written || damage)
        fuzz_fail("%" PRIu64 " events were written, but %zu read, with %zu damages", written, read, damage);
    return 0;
}

void fuzz_make_seeds(void)
{
    for (unsigned seed = 0; seed < 40; seed++) {
        SXT_AUTO(record_stream) struct record_stream stream = {0};
        struct record_target target = {0x11 * (1 + seed % 4), seed % 3 ? 10 : 9 - seed % 8, 1 + seed / 4 % 3,
                                       seed % 5 ? 100000000 : 32768, 8U << seed / 2 % 4};
        for (unsigned dump = 0; dump <= (seed % 7 == 0); dump++) {
            sxt_text_add(&stream.bytes, dump ? MARK : "");
            record_open(&stream, target);
            record_simulate(&stream, seed, 1, 4, 24);
        }
        fuzz_seed(stream.bytes.data, stream.bytes.length);
    }
}
