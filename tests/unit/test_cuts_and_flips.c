// A small trace, cut at every byte and with every byte changed, with and without packets, in both languages.
#include "ctf/walk.h"
#include "support/rng.h"
#include "support/temp_trace.h"
#include "support/testing.h"

enum { PACKETS = 4, EVENTS_PER_PACKET = 5, EVENTS = PACKETS * EVENTS_PER_PACKET };

static const char tsdl[] =
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;"
    "trace { major = 1; minor = 8; byte_order = le; %s }; clock { name = c; };"
    "typealias integer { size = 64; map = clock.c.value; } := time;"
    "stream { %s event.header := struct { u8 id; time timestamp; }; };"
    "event { id = 7; name = e; fields := struct { u8 n; u8 list[n]; string text; }; };";
static const char tsdl_header[] = "packet.header := struct { u32 magic; };";
static const char tsdl_context[] = "packet.context := struct { u32 packet_size; u32 content_size;"
                                   "time timestamp_begin; time timestamp_end; u8 packet_seq_num; };";

// With single quotes for double ones.
#define INTEGER(bits, roles)                                                                                 \
    "{'type':'fixed-length-unsigned-integer','length':" #bits ",'byte-order':'little-endian',"               \
    "'alignment':8,'roles':[" roles "]}"
#define MEMBER(name, cls) "{'name':'" name "','field-class':" cls "}"
#define ROLE(bits, role) MEMBER(role, INTEGER(bits, "'" role "'"))
#define SCOPE(name, members) ",'" name "-field-class':{'type':'structure','member-classes':[" members "]}"

// clang-format off
static const char ctf2[] =
    "\x1e{'type':'preamble','version':2}"
    "\x1e{'type':'trace-class'%s}"
    "\x1e{'type':'clock-class','id':'c','frequency':1000000000}"
    "\x1e{'type':'data-stream-class','default-clock-class-id':'c'%s"
        SCOPE("event-record-header", ROLE(8, "event-record-class-id") ","
                                     ROLE(64, "default-clock-timestamp")) "}"
    "\x1e{'type':'event-record-class','id':7,'name':'e'"
        SCOPE("payload", MEMBER("n", INTEGER(8, "")) ","
                         MEMBER("list", "{'type':'dynamic-length-array','length-field-location':{'path':['n']},"
                                        "'element-field-class':" INTEGER(8, "") "}") ","
                         MEMBER("text", "{'type':'null-terminated-string'}")) "}";
static const char ctf2_header[] = SCOPE("packet-header", ROLE(32, "packet-magic-number"));
static const char ctf2_context[] =
    SCOPE("packet-context", ROLE(32, "packet-total-length") "," ROLE(32, "packet-content-length") ","
                            ROLE(64, "default-clock-timestamp") ","
                            ROLE(64, "packet-end-default-clock-timestamp") ","
                            ROLE(8, "packet-sequence-number"));
// clang-format on

struct sample {
    bool is_ctf2, packetized;
    struct rng rng;
    struct temp_trace *trace;
    struct bit_writer stream;
    struct {
        struct sxt_text line;
        size_t end; // Bytes of the file, as are the packets' ends.
    } events[EVENTS];
    size_t packet_ends[PACKETS];
    struct sxt_text read; // A line for each event that the last reading gave.
};

static void put(struct sample *sample, uint64_t value, unsigned bits)
{
    bits_put(&sample->stream, value, bits, false);
}

static uint64_t time_of(size_t event)
{
    return 1000 + 100 * event;
}

static void write_event(struct sample *sample, size_t number)
{
    struct sxt_text *line = &sample->events[number].line;
    unsigned length = rng_below(&sample->rng, 4);
    put(sample, 7, 8);
    put(sample, time_of(number), 64);
    put(sample, length, 8);
    sxt_text_printf(line, "at %" PRIu64 " {\"n\":%u,\"list\":[", time_of(number), length);
    for (unsigned i = 0; i < length; i++) {
        unsigned element = rng_below(&sample->rng, 256);
        put(sample, element, 8);
        sxt_text_printf(line, "%s%u", i ? "," : "", element);
    }
    const char *text = &"abc"[rng_below(&sample->rng, 4)];
    bits_put_bytes(&sample->stream, text, strlen(text) + 1);
    sxt_text_printf(line, "],\"text\":\"%s\"}\n", text);
    sample->events[number].end = sample->stream.bytes.length;
}

static void write_packet(struct sample *sample, size_t number)
{
    struct bit_writer *stream = &sample->stream;
    uint64_t start = stream->at;
    size_t first = number * EVENTS_PER_PACKET, end = first + EVENTS_PER_PACKET;
    if (sample->packetized) {
        put(sample, 0xc1fc1fc1, 32);
        put(sample, 0, 64); // The two sizes.
        put(sample, time_of(first) - 10, 64);
        put(sample, time_of(end) - 20, 64);
        put(sample, number, 8);
    }
    for (size_t event = first; event < end; event++)
        write_event(sample, event);
    if (sample->packetized) {
        bits_patch(stream, start + 64, stream->at - start, 32, false);
        bits_pad(stream, number % 2 ? 0 : 9);
        bits_patch(stream, start + 32, stream->at - start, 32, false);
    }
    sample->packet_ends[number] = stream->bytes.length;
}

static int make_sample(void **state)
{
    struct sample *sample = *state;
    sample->trace = temp_trace_create();
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    const char *header = sample->is_ctf2 ? ctf2_header : tsdl_header;
    const char *context = sample->is_ctf2 ? ctf2_context : tsdl_context;
    sxt_text_printf(&text, sample->is_ctf2 ? ctf2 : tsdl, sample->packetized ? header : "",
                    sample->packetized ? context : "");
    for (size_t i = 0; i < text.length; i++)
        text.data[i] = text.data[i] == '\'' ? '"' : text.data[i];
    temp_trace_write(sample->trace, "metadata", text.data, text.length);
    for (size_t i = 0; i < PACKETS; i++)
        write_packet(sample, i);
    return 0;
}

static int free_sample(void **state)
{
    struct sample *sample = *state;
    for (size_t i = 0; i < EVENTS; i++)
        sxt_text_deinit(&sample->events[i].line);
    sxt_text_deinit(&sample->read);
    bit_writer_deinit(&sample->stream);
    temp_trace_destroy(sample->trace);
    return 0;
}

static void add_line(void *context, const struct sxt_event *event)
{
    struct sxt_walk walk;
    sxt_text_printf(context, "at %" PRId64 " ", event->time);
    sxt_walk_start(&walk, event, SXT_PAYLOAD);
    sxt_walk_json(&walk, event->cls->payload, context);
    sxt_text_char(context, '\n');
}

// Reads the first `size` bytes of the stream as they now are.
static const char *read_events(struct sample *sample, size_t size)
{
    // Some file systems flush a file that is written over, which is slow.
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/stream", sample->trace->path);
    remove(sxt_text_string(&path));
    temp_trace_write(sample->trace, "stream", sample->stream.bytes.data, size);
    sample->read.length = 0;
    visit_events(temp_trace_open(sample->trace, NULL), &SXT_EVERYTHING, add_line, &sample->read);
    return sxt_text_string(&sample->read);
}

static bool is_clean_cut(const struct sample *sample, size_t size)
{
    bool clean = !size;
    for (size_t i = 0; i < EVENTS; i++)
        clean |= size == (sample->packetized ? sample->packet_ends[i % PACKETS] : sample->events[i].end);
    return clean;
}

static void a_cut_keeps_exactly_the_whole_events(void **state)
{
    struct sample *sample = *state;
    SXT_AUTO(sxt_text) struct sxt_text whole = {0};
    for (size_t size = 0, next = 0; size <= sample->stream.bytes.length; size++) {
        if (next < EVENTS && sample->events[next].end == size)
            sxt_text_add(&whole, sxt_text_string(&sample->events[next++].line));
        const char *read = read_events(sample, size);
        size_t damage = sxt_damage_count(sample->trace->set->damage);
        if (strcmp(read, sxt_text_string(&whole)) != 0 || damage != !is_clean_cut(sample, size))
            fail_msg("a cut to %zu bytes gave %zu warnings, and:\n%s", size, damage, read);
    }
}

// Without packets, only what comes before the byte is certain.
static bool must_survive(const struct sample *sample, size_t event, size_t changed)
{
    size_t packet = event / EVENTS_PER_PACKET;
    if (!sample->packetized)
        return sample->events[event].end <= changed;
    return changed >= sample->packet_ends[packet] || (packet && changed < sample->packet_ends[packet - 1]);
}

static void check_flip(struct sample *sample, size_t at, uint8_t mask)
{
    uint8_t *byte = (uint8_t *)&sample->stream.bytes.data[at];
    *byte ^= mask;
    const char *rest = read_events(sample, sample->stream.bytes.length);
    *byte ^= mask;
    for (size_t i = 0; i < EVENTS && rest; i++) {
        const char *line = sxt_text_string(&sample->events[i].line);
        if (must_survive(sample, i, at) && !(rest = strstr(rest, line)))
            fail_msg("byte %zu ^ %#x cost the event %sand gave:\n%s", at, mask, line, sample->read.data);
    }
}

static void a_flip_spares_the_events_that_it_is_far_from(void **state)
{
    struct sample *sample = *state;
    for (size_t at = 0; at < sample->stream.bytes.length; at++) {
        check_flip(sample, at, 1 << rng_below(&sample->rng, 8));
        check_flip(sample, at, rng_between(&sample->rng, 1, UINT8_MAX));
    }
}

static void the_span_does_not_depend_on_how_much_is_read_at_a_time(void **state)
{
    struct sample *sample = *state;
    enum { WILD = EVENTS_PER_PACKET + 2 };
    // An event jumps ahead, and the third packet loses its magic number, which splits the stream.
    sample->stream.bytes.data[sample->events[WILD - 1].end + 5] = 1;
    sample->stream.bytes.data[sample->packet_ends[1]] = 0;
    temp_trace_write(sample->trace, "stream", sample->stream.bytes.data, sample->stream.bytes.length);
    for (size_t window = 1; window <= 1000; window *= 10) {
        const struct sxt_open_options options = {.window_bytes = window};
        struct sxt_span span;
        assert_ok(sxt_set_span(temp_trace_open(sample->trace, &options), &span));
        assert_int_equal(span.begin, time_of(0));
        assert_int_equal(span.end, time_of(WILD) + (UINT64_C(1) << 32));
    }
}

#define ON(test, name, ...)                                                                                  \
    ((struct CMUnitTest){#test " (" name ")", test, make_sample, free_sample, &(struct sample){__VA_ARGS__}})
#define ON_EACH(test)                                                                                        \
    ON(test, "CTF 1.8", .packetized = true, .rng = {1}), ON(test, "CTF 1.8, no packets", .rng = {2}),        \
        ON(test, "CTF 2", .is_ctf2 = true, .packetized = true, .rng = {3}),                                  \
        ON(test, "CTF 2, no packets", .is_ctf2 = true, .rng = {4})

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH(a_cut_keeps_exactly_the_whole_events),
        ON_EACH(a_flip_spares_the_events_that_it_is_far_from),
        ON(the_span_does_not_depend_on_how_much_is_read_at_a_time, "CTF 1.8", .packetized = true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
