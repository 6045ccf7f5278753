// Whole traces: opening, indexing and decoding. The fast paths must read what the general one does.
//
// An input is the metadata, then further files, each after a mark and a digit that picks its name.
#include <dirent.h>
#include <unistd.h>

#include "base/escape.h"
#include "ctf/walk.h"
#include "support/ctf2_sample.h"
#include "support/harness.h"
#include "trace/open.h"
#include "trace/scan.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

#define MARK "@FILE"
enum { MARK_BYTES = sizeof(MARK) - 1, SEED_FILE_BYTES = 3000 };

static const char *const names[] = {"a", "b", "c", "index/a.idx"};

const char fuzz_words[] = MARK "0 " MARK "1 " MARK "2 " MARK "3 \xc1\x1f\xfc\xc1 \xc1\xfc\x1f\xc1 "
                               "\xff\xff\xff\xff\xff\xff\xff\xff \x80\x80\x80\x80 4294967296 [0] [65536]";

// Where the file that holds the byte `at` ends.
static size_t file_end(const uint8_t *data, size_t size, size_t at)
{
    const uint8_t *mark = memmem(data + at, size - at, MARK, MARK_BYTES);
    return mark && mark + MARK_BYTES < data + size ? (size_t)(mark - data) : size;
}

// Most changes to metadata only get it refused, and other targets see to that. So this mostly spares it.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    size_t kept = seed % 4 ? file_end(data, size, 0) : 0;
    kept = kept < size && kept < room ? kept : 0;
    return kept + LLVMFuzzerMutate(data + kept, size - kept, room - kept);
}

static void write_files(const uint8_t *data, size_t size)
{
    const struct temp_trace *folder = fuzz_folder();
    for (size_t i = 0; i < SXT_COUNT(names); i++) {
        SXT_AUTO(sxt_text) struct sxt_text path = {0};
        sxt_text_printf(&path, "%s/%s", folder->path, names[i]);
        unlink(sxt_text_string(&path));
    }
    size_t end = file_end(data, size, 0);
    temp_trace_write(folder, "metadata", data, end);
    while (end < size) {
        size_t begin = end + MARK_BYTES + 1;
        end = file_end(data, size, begin);
        temp_trace_write(folder, names[data[begin - 1] % SXT_COUNT(names)], data + begin, end - begin);
    }
}

static void describe_place(void *context, const struct sxt_event *event)
{
    const uint64_t facts[] = {event->packet->stream_index,
                              event->cls->index,
                              event->time,
                              event->cycles,
                              event->start,
                              event->body,
                              event->end,
                              sxt_event_cpu(event)};
    sxt_text_char(context, '\n');
    for (size_t i = 0; i < SXT_COUNT(facts); i++) {
        struct sxt_value fact = sxt_uint(facts[i]);
        sxt_json_value(context, &fact);
        sxt_text_char(context, ' ');
    }
}

static void describe_event(void *context, const struct sxt_event *event)
{
    struct sxt_text *out = context;
    describe_place(out, event);
    for (enum sxt_scope scope = 0; scope < SXT_SCOPE_COUNT; scope++) {
        struct sxt_walk walk;
        sxt_walk_start(&walk, event, scope);
        sxt_walk_json(&walk, sxt_scope_root(event->cls, scope), out);
        if (walk.fault)
            fuzz_fail("fault %d in scope %d of an event that was delivered", walk.fault, scope);
    }
}

// False if the trace is refused.
static bool describe_trace(struct sxt_open_options options, struct sxt_text *out)
{
    const char *path = fuzz_folder()->path;
    SXT_AUTO(sxt_set) struct sxt_set *set = NULL;
    options.jobs = 1;
    if (fuzz_refused(sxt_set_open(&path, 1, &options, &set)))
        return false;
    SXT_AUTO_FREE uint64_t *tally = NULL;
    if (fuzz_refused(sxt_scan_tally(set, &tally))) // A timestamp may not fit the period.
        return false;
    visit_events(set, &SXT_EVERYTHING, describe_event, out);

    struct sxt_selection half = SXT_EVERYTHING;
    assert_ok(sxt_set_span(set, &half.span));
    half.span.begin = half.span.begin / 2 + half.span.end / 2;
    visit_events(set, &half, describe_place, out);

    SXT_AUTO_FREE struct sxt_damage_list damage = {0};
    assert_ok(sxt_damage_list(set->damage, &damage));
    for (size_t i = 0; i < damage.count; i++)
        sxt_text_printf(out, "\ndamage at %" PRIu64, damage.items[i].error->offset);
    return true;
}

static void check_equal(const char *fast, const char *general)
{
    size_t line = 0, at = 0;
    for (; fast[at] && fast[at] == general[at]; at++)
        line = fast[at] == '\n' ? at : line;
    if (fast[at] != general[at])
        fuzz_fail("the fast path read:%.1000s\nbut the general one:%.1000s", fast + line, general + line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_files(data, size);
    size_t window = size % 4 ? 0 : 1 + size / 4 % 300;
    SXT_AUTO(sxt_text) struct sxt_text fast = {0}, general = {0};
    static const struct sxt_clock_repair repairs[7] = {
        {.counter_bits = 32}, {.period = 67108864000}, {.reordered = true}};
    struct sxt_clock_repair repair = repairs[size % SXT_COUNT(repairs)];
    if (!describe_trace((struct sxt_open_options){.repair = repair, .window_bytes = window}, &fast))
        return 0;
    describe_trace((struct sxt_open_options){.repair = repair, .general_path = true}, &general);
    check_equal(sxt_text_string(&fast), sxt_text_string(&general));
    return 0;
}

static void add_file(const char *folder, const char *name, int number, struct sxt_text *seed)
{
    sxt_text_printf(seed, MARK "%d", number);
    size_t most = seed->length + SEED_FILE_BYTES;
    fuzz_read(folder, name, seed);
    seed->length = SXT_MIN(seed->length, most);
}

static int is_stream(const struct dirent *entry)
{
    return strncmp(entry->d_name, "stream", strlen("stream")) == 0;
}

static void seed_generated(uint64_t number, gen_metadata_writer *write_metadata)
{
    SXT_AUTO(gen_trace) struct gen_trace *trace = gen_trace_create(number, write_metadata);
    SXT_AUTO(sxt_text) struct sxt_text seed = {0};
    write_metadata(trace, &seed);
    SXT_AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(trace->folder->path, &entries, is_stream, alphasort);
    for (int i = 0; i < count; i++) {
        if (i < 1 + (int)(number % 3))
            add_file(trace->folder->path, entries[i]->d_name, i, &seed);
        free(entries[i]);
    }
    fuzz_seed(seed.data, seed.length);
}

// Small packets, with an index that agrees with them.
static void seed_indexed(void)
{
    enum { PACKETS = 4, PACKET_BYTES = 64 };
    SXT_AUTO(sxt_text) struct sxt_text seed = {0};
    sxt_text_add(&seed, "trace { major = 1; minor = 8; byte_order = be; }; clock { name = c; };"
                        "typealias integer { size = 64; } := n;"
                        "typealias integer { size = 64; map = clock.c.value; } := t;"
                        "stream { packet.context := struct { n packet_size; n content_size;"
                        "t timestamp_begin; t timestamp_end; n events_discarded; n packet_seq_num; };"
                        "event.header := struct { t timestamp; }; }; event { name = e; };" MARK "0");
    struct bit_writer stream = {0}, index = {0};
    bits_put_bytes(&index, "\xc1\xf1\xdc\xc1\0\0\0\1\0\0\0\1\0\0\0\x48", 16);
    for (uint64_t i = 0, bits = 8 * PACKET_BYTES; i < PACKETS; i++) {
        const uint64_t packet[] = {bits, bits, 10 * i, 10 * i + 9, i, i, 10 * i + 1, 10 * i + 2};
        const uint64_t entry[] = {i * PACKET_BYTES, bits, bits, 10 * i, 10 * i + 9, i, 0, 0, i};
        for (size_t word = 0; word < SXT_COUNT(packet); word++)
            bits_put(&stream, packet[word], 64, true);
        for (size_t word = 0; word < SXT_COUNT(entry); word++)
            bits_put(&index, entry[word], 64, true);
    }
    sxt_text_append(&seed, stream.bytes.data, stream.bytes.length);
    sxt_text_add(&seed, MARK "3");
    sxt_text_append(&seed, index.bytes.data, index.bytes.length);
    fuzz_seed(seed.data, seed.length);
    bit_writer_deinit(&stream);
    bit_writer_deinit(&index);
}

// No packet header either, as on a serial line, and enough events to resynchronise on.
static void seed_packetless(void)
{
    SXT_AUTO(temp_trace) struct temp_trace *trace = temp_trace_create();
    temp_trace_declare(trace, "event { id = 1; name = a; fields := struct { u8 n; u16 v[n]; }; };"
                              "event { id = 7; name = b; fields := struct { string s; }; };");
    for (uint64_t time = 1000; time < 3000; time += 100) {
        temp_trace_event(trace, 1, time);
        temp_trace_number(trace, 0x123401, 24);
        temp_trace_event(trace, 7, time + 50);
        temp_trace_string(trace, "text");
    }
    SXT_AUTO(sxt_text) struct sxt_text seed = {0};
    fuzz_read(trace->path, "metadata", &seed);
    sxt_text_add(&seed, MARK "0");
    sxt_text_append(&seed, trace->stream.bytes.data, trace->stream.bytes.length);
    fuzz_seed(seed.data, seed.length);
}

// Two CPUs share a file. Their stamps step back a little, or their clock falls far.
static void seed_disorderly(unsigned bits)
{
    SXT_AUTO(sxt_text) struct sxt_text seed = {0};
    sxt_text_printf(&seed,
                    "trace { major = 1; minor = 8; byte_order = le; }; typealias integer { size = 64; } := n;"
                    "stream { packet.context := struct { n packet_size; n timestamp_begin; n timestamp_end;"
                    "n cpu_id; }; event.header := struct { integer { size = %u; } timestamp; }; };"
                    "event { name = e; };" MARK "0",
                    bits);
    struct bit_writer stream = {0};
    for (uint64_t i = 0; i < 6; i++) {
        uint64_t begin = (1 + i / 2 % 2) << 30;
        const uint64_t head[] = {4 * (64 + bits), begin, begin + 400, i % 2}, times[] = {100, 300, 200, 400};
        for (size_t word = 0; word < SXT_COUNT(head); word++)
            bits_put(&stream, head[word], 64, false);
        for (size_t event = 0; event < SXT_COUNT(times); event++)
            bits_put(&stream, (begin + times[event]) & sxt_low_mask(bits), bits, false);
    }
    sxt_text_append(&seed, stream.bytes.data, stream.bytes.length);
    fuzz_seed(seed.data, seed.length);
    bit_writer_deinit(&stream);
}

void fuzz_make_seeds(void)
{
    for (uint64_t number = 1; number <= 120; number++)
        seed_generated(number, number % 4 ? gen_write_tsdl : gen_write_ctf2_aliased);
    seed_indexed();
    seed_packetless();
    seed_disorderly(16);
    seed_disorderly(64);

    SXT_AUTO(sxt_text) struct sxt_text demo = {0}, sample = {0};
    fuzz_read("demo/actors", "metadata", &demo);
    add_file("demo/actors", "messages_0", 0, &demo);
    add_file("demo/actors", "index/messages_0.idx", 3, &demo);
    fuzz_seed(demo.data, demo.length);
    ctf2_sample_metadata(&sample);
    sxt_text_add(&sample, MARK "0");
    ctf2_sample_stream(&sample);
    fuzz_seed(sample.data, sample.length);
}
