// Which captured packet each of the kernel's sends and receives was.
#include <limits.h>
#include <unistd.h>

#include "kernel/net.h"
#include "kernel/passage.h"
#include "support/rng.h"
#include "support/temp_trace.h"
#include "support/testing.h"
#include "trace/event_source.h"

enum { NIC = 1, INNER, OUTER, BRIDGE, PACKETS = 2000, MICROSECOND = 1000 };

// A made-up host, which knows the packet of each passage by its `seq`.
struct scene {
    SXT_ARRAY(struct sxt_passage) passages;
    SXT_ARRAY(struct sxt_tapped) packets;
    struct sxt_map truth; // By a passage's time.
};

static void scene_cleanup(struct scene *scene)
{
    free(scene->passages.items);
    free(scene->packets.items);
    sxt_map_deinit(&scene->truth);
}

static void pass(struct scene *scene, uint32_t seq, struct sxt_passage passage)
{
    assert_ok(SXT_PUSH(&scene->passages, passage));
    assert_ok(sxt_map_put(&scene->truth, (uint64_t)passage.time, seq));
}

static void capture(struct scene *scene, uint32_t seq, sxt_ns time, uint32_t length)
{
    static const struct sxt_trace trace;
    struct sxt_captured packet = {
        .seq = seq, .network_length = length, .payload_length = length - 52, .depth = SXT_FRAME_TCP};
    assert_ok(SXT_PUSH(&scene->packets, (struct sxt_tapped){time, &trace, packet}));
}

static int earlier_first(const void *left, const void *right)
{
    return SXT_COMPARE(*(const sxt_ns *)left, *(const sxt_ns *)right);
}

static size_t count_wrong(struct scene *scene)
{
    SXT_SORT(&scene->passages, earlier_first);
    SXT_SORT(&scene->packets, earlier_first);
    SXT_AUTO_FREE uint32_t *found = must(calloc(scene->passages.count + 1, sizeof(*found)));
    assert_ok(sxt_join_passages(scene->passages.items, scene->passages.count, scene->packets.items,
                                scene->packets.count, found));
    size_t wrong = 0;
    for (size_t i = 0; i < scene->passages.count; i++)
        wrong += sxt_map_get(&scene->truth, (uint64_t)scene->passages.items[i].time) !=
                 (found[i] == SXT_NONE ? SXT_NONE : scene->packets.items[found[i]].packet.seq);
    return wrong;
}

static uint32_t some_length(struct rng *rng)
{
    return 52 + (rng_next(rng) % 2 ? 0 : (uint32_t)(rng_next(rng) % 900));
}

static void a_packet_is_followed_over_a_bridge_and_into_a_copy(void **state)
{
    (void)state;
    SXT_AUTO(scene) struct scene scene = {0};
    struct rng rng = {1};
    for (uint32_t seq = 0; seq < PACKETS; seq++) {
        uint32_t length = some_length(&rng);
        sxt_ns time = (sxt_ns)seq * 100 * MICROSECOND;
        uint64_t buffer = 1 + rng_next(&rng) % 3, copy = buffer % 3 + 1;
        pass(&scene, seq, (struct sxt_passage){time, buffer, length, INNER, .is_send = true});
        pass(&scene, seq,
             (struct sxt_passage){time + 10000, buffer, length, .device = OUTER + 8 * (seq % 2)});
        pass(&scene, seq,
             (struct sxt_passage){time + 40000, copy, length, OUTER + 8 * !(seq % 2), .is_send = true});
        pass(&scene, seq, (struct sxt_passage){time + 50000, buffer, length, .device = BRIDGE});
        pass(&scene, seq, (struct sxt_passage){time + 90000, copy, length, .device = INNER});
        for (int copies = 0; copies < 2; copies++)
            capture(&scene, seq, time + 7000 + copies, length);
    }
    assert_int_equal(count_wrong(&scene), 0);
}

static void a_clock_that_is_a_little_late_swaps_no_packets(void **state)
{
    (void)state;
    SXT_AUTO(scene) struct scene scene = {0};
    for (uint32_t seq = 0; seq < PACKETS; seq++) {
        sxt_ns time = (sxt_ns)(seq * 3000 - (seq % 10 == 1) * 2885) * MICROSECOND;
        uint32_t length = 60 + seq - (seq % 10 == 1);
        pass(&scene, seq, (struct sxt_passage){time, seq + 1, length, .device = NIC});
        capture(&scene, seq, time + 120000, length);
    }
    assert_int_equal(count_wrong(&scene), 0);
}

static void what_was_not_captured_gets_no_packet(void **state)
{
    (void)state;
    SXT_AUTO(scene) struct scene scene = {0};
    struct rng rng = {2};
    for (uint32_t seq = 0; seq < PACKETS; seq++) {
        sxt_ns time = (sxt_ns)seq * 50 * MICROSECOND;
        bool is_send = rng_next(&rng) % 2, kept = rng_next(&rng) % 2;
        pass(&scene, seq, (struct sxt_passage){time, 1, 52, NIC, .is_send = is_send});
        if (kept)
            capture(&scene, seq, time + (is_send ? 4000 : -4000), 52);
        else
            sxt_map_remove(&scene.truth, (uint64_t)time);
    }
    assert_int_equal(count_wrong(&scene), 0);
}

static void sends_that_are_held_back_find_their_packets(void **state)
{
    (void)state;
    SXT_AUTO(scene) struct scene scene = {0};
    struct rng rng = {3};
    sxt_ns time = 0;
    for (uint32_t seq = 0; seq < PACKETS; seq++) {
        uint32_t length = some_length(&rng);
        bool is_send = rng_next(&rng) % 2;
        time += 100000 + (sxt_ns)(rng_next(&rng) % 3000000);
        pass(&scene, seq, (struct sxt_passage){time, seq + 1, length, NIC, .is_send = is_send});
        capture(&scene, seq, time + (is_send ? 20000000 + (sxt_ns)(rng_next(&rng) % 50000) : -4000), length);
    }
    // Now and then, one leaves just as another of its length comes by.
    assert_in_range(count_wrong(&scene), 0, PACKETS / 50);
}

static void a_tunnel_and_a_send_that_is_cut_up_find_their_packets(void **state)
{
    (void)state;
    SXT_AUTO(scene) struct scene scene = {0};
    pass(&scene, 1, (struct sxt_passage){1000, 1, 100 - 14, INNER, .is_send = true});
    capture(&scene, 1, 3000, 100);
    pass(&scene, 2, (struct sxt_passage){9000, 2, 52 + 3 * 1448, NIC, .is_send = true});
    for (uint32_t piece = 0; piece < 3; piece++)
        capture(&scene, 2 + piece, 12000 + piece, 1500);
    assert_int_equal(count_wrong(&scene), 0);
}

struct recording {
    struct sxt_set *set;
    struct sxt_kernel_layout layout;
    struct sxt_net_reader *reader;
    struct sxt_event_source source;
};

static void recording_cleanup(struct recording *recording)
{
    sxt_event_source_deinit(&recording->source);
    sxt_net_reader_destroy(recording->reader);
    sxt_kernel_layout_deinit(&recording->layout);
    sxt_set_destroy(recording->set);
}

static bool open_shop(struct recording *recording, const struct temp_trace *cache, const char *name,
                      const char *field)
{
    const char *shared = getenv("SEXTANT_SHARED");
    char trace[PATH_MAX], packets[PATH_MAX + 16];
    snprintf(trace, sizeof(trace), "%s/traces/servers/shop/%s", shared ? shared : "../shared", name);
    snprintf(packets, sizeof(packets), "%s/bridge.pcap", trace);
    if (access(packets, R_OK) != 0) {
        print_message("no reference data at %s\n", trace);
        return false;
    }
    setenv("SEXTANT_CACHE", cache->path, 1);
    assert_ok(sxt_set_open((const char *const[]){trace, packets}, 2, &(struct sxt_open_options){0},
                           &recording->set));
    const struct sxt_set *set = recording->set;
    assert_int_equal(set->host_count, 1);
    assert_ok(sxt_kernel_layout_init(&recording->layout, set, set->hosts, SXT_NET_KINDS));
    assert_ok(sxt_net_reader_create(set, &recording->layout, &recording->reader));
    assert_ok(sxt_event_source_init(&recording->source, set, set->hosts->kernel, SXT_ALL_TIME, NULL,
                                    (const char *const[]){field, NULL}));
    return true;
}

static bool next_event(struct recording *recording, const struct sxt_event **event, uint64_t *number)
{
    assert_ok(sxt_event_source_next(&recording->source, event, number));
    return *event;
}

// A payload is only given if the joined packet has the headers that LTTng itself recorded.
static void the_join_agrees_with_lttng(void **state)
{
    (void)state;
    size_t with_data = 0, joined = 0, requests = 0;
    SXT_AUTO(temp_trace) struct temp_trace *cache = temp_trace_create();
    SXT_AUTO(recording) struct recording recording = {0};
    if (!open_shop(&recording, cache, "lttng", NULL))
        return;
    struct sxt_net_header header;
    char bytes[5];
    for (const struct sxt_event *event; next_event(&recording, &event, NULL);) {
        if (!sxt_kernel_meaning(&recording.layout, event->cls) ||
            !sxt_net_read(recording.reader, event, &header) || !header.payload)
            continue;
        size_t size = sxt_net_payload(recording.reader, event, bytes, sizeof(bytes));
        with_data++;
        joined += size == SXT_MIN(sizeof(bytes), header.payload);
        requests += size == sizeof(bytes) && header.flow.destination_port == 80 &&
                    (memcmp(bytes, "GET /", size) == 0 || memcmp(bytes, "POST ", size) == 0);
    }
    print_message("%zu of %zu\n", joined, with_data);
    assert_in_range(joined, with_data - with_data / 200, with_data);
    assert_int_equal(requests, 343 * 5); // Each of the recording's requests passes five devices.
}

// TCP names the socket of a packet straight after its reception.
static void the_join_agrees_with_tcp_probe(void **state)
{
    size_t probes = 0, agreed = 0;
    SXT_AUTO(temp_trace) struct temp_trace *cache = temp_trace_create();
    SXT_AUTO(recording) struct recording recording = {0};
    if (!open_shop(&recording, cache, *state, "dport"))
        return;
    int64_t received_from[2] = {-1, -1}; // By CPU.
    struct sxt_net_header header;
    uint64_t port;
    for (const struct sxt_event *event; next_event(&recording, &event, &port);) {
        int64_t *from = &received_from[sxt_event_cpu(event) & 1];
        const struct sxt_kernel_class *cls = sxt_kernel_meaning(&recording.layout, event->cls);
        if (*from >= 0 && strcmp(sxt_bare_event_name(event->cls), "tcp_probe") == 0) {
            probes++;
            agreed += (uint64_t)*from == port;
        }
        *from = !cls || cls->kind != SXT_KERNEL_NET_RECEIVE      ? -1
                : sxt_net_read(recording.reader, event, &header) ? header.flow.source_port
                                                                 : 0;
    }
    assert_true(probes > 1000);
    print_message("%zu of %zu\n", agreed, probes);
    assert_in_range(agreed, probes - probes / 200, probes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packet_is_followed_over_a_bridge_and_into_a_copy),
        cmocka_unit_test(a_clock_that_is_a_little_late_swaps_no_packets),
        cmocka_unit_test(what_was_not_captured_gets_no_packet),
        cmocka_unit_test(sends_that_are_held_back_find_their_packets),
        cmocka_unit_test(a_tunnel_and_a_send_that_is_cut_up_find_their_packets),
        cmocka_unit_test(the_join_agrees_with_lttng),
        cmocka_unit_test_prestate(the_join_agrees_with_tcp_probe, "perf"),
        cmocka_unit_test_prestate(the_join_agrees_with_tcp_probe, "trace-cmd"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
