// Metadata files: their framing, their faults and their limits.
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/bytes.h"
#include "base/file.h"
#include "support/classes.h"

#define TEXT(name) SXT_AUTO(sxt_text) struct sxt_text name = {0}
#define PAYLOAD(members) "event { fields := struct { " members " }; };"

static void errors_give_their_place_and_cause(void **state)
{
    (void)state;
    // The fault is at the `$`, which is taken out.
    static const char *const cases[][2] = {
        {PAYLOAD("$u33 a;"), "the type `u33` is not declared"},
        {PAYLOAD("u8 a $}"), "expected `;`, found `}`"},
        {PAYLOAD("u8 a, b, $a;"), "two members are named `a`"},
        {PAYLOAD("struct { u8 a; }$;"), "expected a name, found `;`"},
        {PAYLOAD("u8 a[$n]; u8 n;"), "the length `n` names no field that comes before it"},
        {PAYLOAD("struct { u8 n; } s[2]; u8 a[$s.n];"), "the length `s.n` names no field"},
        {PAYLOAD("string n; u8 a[$n];"), "the length `n` is not an integer"},
        {PAYLOAD("u8 a[$env.n];"), "the length `env.n` is not in the env block"},
        {PAYLOAD("u8 a[$-1];"), "expected a length"},
        {PAYLOAD("u8 t; variant <$t> { u8 a; } v;"), "the tag `t` is not an enumeration"},
        {PAYLOAD("variant { u8 a; } $v;"), "this variant has no tag"},
        {PAYLOAD("$enum { a } e;"), "this enumeration has no container"},
        {PAYLOAD("struct s {}; enum : $struct s align(8) { a } e;"),
         "an enumeration's container must be an integer"},
        {PAYLOAD("enum : u8 { $a = 2 ... 1 } e;"), "this label's range ends before it starts"},
        {PAYLOAD("enum : u8 { $a = -1 } e;"), "this label's value does not fit an unsigned"},
        {PAYLOAD("$integer { align = 8; } a;"), "an integer needs a `size`"},
        {PAYLOAD("integer { size = 8; align = $3; } a;"), "an alignment must be a power of two"},
        {PAYLOAD("integer { size = 8; base = $7; } a;"), "`base` must be 2, 8, 10 or 16"},
        {PAYLOAD("$integer { size = 8; map = clock.c.value; } a;"),
         "this integer is mapped to the clock `c`"},
        {"struct s { $struct s a; };", "the type `struct s` is not declared"},
        {"typedef u16 $u8;", "the type `u8` is declared twice"},
        {"event { id = $18446744073709551616; };", "this number does not fit"},
        {"event { id = $09; };", "this number is malformed"},
        {"event { name = $\"a; };", "this quotation never ends"},
        {"$/* event {};", "this comment never ends"},
        {"$\x1b[2J;", "expected a block or a declaration, found `\\x1"},
        {"event { fields := $u8; };", "`fields` must be a structure"},
        {"event {$", "expected an attribute or `}`, but the text ends"},
        {"clock { name = c; freq = $0; };", "`freq` must be above 0"},
        {"stream { event.header := struct { u8 id; }; }; event {}; $event { name = other; };",
         "two event classes"},
        {"event {}; $event { id = 1; };", "a stream has several events, but no `id`"},
        {"stream {}; $stream { id = 1; };", "there are several streams, but no `stream_id`"},
        {"stream {}; $event { stream_id = 1; };", "this event is of stream 1, which is not declared"},
        {"clock { name = a; }; clock { name = b; }; $stream { event.header := struct { u8 timestamp; }; };",
         "this stream's times could be from any of 2 clocks"},
    };
    for (size_t i = 0; i < SXT_COUNT(cases); i++) {
        TEXT(text);
        TEXT(cause);
        int before = (int)strcspn(cases[i][0], "$");
        sxt_text_printf(&text, TSDL_START "\r\n\n%.*s%s", before, cases[i][0], cases[i][0] + before + 1);
        sxt_text_printf(&cause, "metadata:3:%d: %s", before + 1, cases[i][1]);
        assert_refused(sxt_text_string(&text), SXT_E_CORRUPT, sxt_text_string(&cause));
    }
    assert_refused("", SXT_E_CORRUPT, "metadata: the metadata is empty");
    assert_refused(TSDL_TYPES, SXT_E_CORRUPT, "no trace block");
    assert_refused(TSDL_TYPES "trace {};" PAYLOAD("u16 a;"), SXT_E_CORRUPT, "no byte order");
    assert_refused(TSDL_START PAYLOAD("floating_point { exp_dig = 9; mant_dig = 23; } a;"), SXT_E_UNSUPPORTED,
                   "IEEE 754");
}

// `start`, then `piece` for each number from 1 to `count`, then `end`. The piece's `#` is the number, and its
// `^` the one before.
static const char *repeat(struct sxt_text *text, const char *start, const char *piece, unsigned count,
                          const char *end)
{
    text->length = 0;
    sxt_text_printf(text, TSDL_START "%s", start);
    for (unsigned i = 1; i <= count; i++) {
        for (const char *c = piece; *c; c++) {
            if (*c == '#' || *c == '^')
                sxt_text_printf(text, "%u", i - (*c == '^'));
            else
                sxt_text_char(text, *c);
        }
    }
    sxt_text_add(text, end);
    return sxt_text_string(text);
}

static void input_past_a_limit_is_refused(void **state)
{
    (void)state;
    TEXT(text);
    static const char *const nestings[][2] = {
        {"", "struct { "}, {"", "enum : "}, {"typedef u8 a", "[1]"}, {"typedef ", "integer { a := "}};
    for (size_t i = 0; i < SXT_COUNT(nestings); i++)
        assert_refused(repeat(&text, nestings[i][0], nestings[i][1], 50000, ""), SXT_E_LIMIT, "nesting");

    const char *chain = "typedef struct { t^ a; } t#;";
    sxt_trace_class_destroy(load_metadata(repeat(&text, "typedef u8 t0;", chain, 99, PAYLOAD("t98 a;"))));
    assert_refused(repeat(&text, "typedef u8 t0;", chain, 99, PAYLOAD("t99 a;")), SXT_E_LIMIT, "nesting");
    assert_refused(repeat(&text, "typedef u8 t0;", "typedef struct { t^ a, b; } t#;", 60, PAYLOAD("t60 a;")),
                   SXT_E_LIMIT, "aliases are expanded");

    const char *open = "event { fields := struct {", *sequence = "u8 n#, a#[n#];";
    sxt_trace_class_destroy(load_metadata(repeat(&text, open, sequence, 896, "}; };")));
    assert_refused(repeat(&text, open, sequence, 897, "}; };"), SXT_E_LIMIT, "lengths and tags");
    assert_refused(TSDL_START "struct s {} align(0x80000000);", SXT_E_LIMIT, "alignment");

    sxt_text_repeat(&text, ' ', 64 << 20);
    assert_refused(sxt_text_string(&text), SXT_E_LIMIT, "bytes");
}

static void large_metadata_loads(void **state)
{
    (void)state;
    TEXT(text);
    SXT_AUTO(sxt_trace_class)
    struct sxt_trace_class *events =
        load_metadata(repeat(&text, "stream { event.header := struct { u32 id; }; };",
                             "event { id = #; name = e#; fields := struct { u8 a; }; };", 50000, ""));
    assert_string_equal(sxt_event_class_find(events->streams, 43210)->name, "e43210");

    SXT_AUTO(sxt_trace_class)
    struct sxt_trace_class *members =
        load_metadata(repeat(&text, "event { fields := struct {", "u8 m#;", 50000, "u8 a[m49999]; }; };"));
    assert_field(&members->streams[0].events[0].payload->children[49998], "u8>128");
}

static void text_that_is_cut_or_changed_loads_or_gives_a_place(void **state)
{
    (void)state;
    char text[] = TSDL_START
        "/* c */ env { n = 2; s = L\"\\x41\\n\"; }; clock { name = c; offset = -0x1; };"
        "typealias integer { size = 27; map = clock.c.value; } := unsigned long *;"
        "variant v { unsigned long *a; string _b; }; // c\n"
        "stream { event.header := struct { enum : u8 { a = 0 ... 'a', \"b\" } id;"
        "variant v <id> v; } align(8); };" PAYLOAD(
            "u8 n; char a[env.n][event.fields.n]; floating_point { exp_dig = 8; mant_dig = 24; } f;");
    static const char changes[] = "\0\"'/\\{};[<.*_9\xff";
    size_t size = sizeof(text) - 1;
    sxt_trace_class_destroy(load_metadata(text));
    for (size_t at = 1; at < size; at++) {
        char original = text[at];
        for (size_t i = 0; i < sizeof(changes); i++) {
            bool cut = i == sizeof(changes) - 1;
            text[at] = changes[i];
            SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = NULL;
            SXT_AUTO(sxt_error)
            struct sxt_error *err = try_metadata((struct sxt_str){text, cut ? at : size}, NULL, &trace);
            assert_true(err ? err->line > 0 && err->column > 0 && !trace : trace != NULL);
            if (cut && trace) // The one event comes last, and half of it must never load.
                assert_int_equal(trace->streams[0].event_count, 0);
        }
        text[at] = original;
    }
}

static void add_packet(struct sxt_text *file, bool big_endian, uint8_t major, size_t header,
                       const char *content)
{
    enum { PADDING = 5 };
    uint8_t bytes[44] = {[35] = major};
    void (*store)(void *, uint32_t) = big_endian ? sxt_store_be32 : sxt_store_le32;
    store(bytes, 0x75d11d57);
    store(bytes + 24, 8 * (header + strlen(content)));
    store(bytes + 28, 8 * (header + strlen(content) + PADDING));
    store(bytes + 40, 352);
    sxt_text_append(file, bytes, header);
    sxt_text_add(file, content);
    sxt_text_repeat(file, '?', PADDING);
}

static struct sxt_error *read_back(const char *bytes, size_t size, struct sxt_monitor *monitor,
                                   struct sxt_text *out)
{
    char path[] = P_tmpdir "/sextant-metadata-XXXXXX";
    SXT_AUTO(sxt_fd) int fd = mkstemp(path);
    assert_null(sxt_write_all(fd, path, bytes, size));
    struct sxt_error *err = sxt_metadata_read(path, monitor, out);
    unlink(path);
    return err;
}

static void packets_of_every_form_are_joined(void **state)
{
    (void)state;
    for (unsigned form = 0; form < 6; form++) {
        TEXT(file);
        TEXT(text);
        static const char *const pieces[] = {"caf\xc3", "", "\xa9 noir"};
        for (size_t i = 0; i < SXT_COUNT(pieces); i++)
            add_packet(&file, form % 2, form < 2 ? 1 : 2, form < 4 ? 37 : 44, pieces[i]);
        sxt_text_repeat(&file, '\0', 100);
        sxt_text_add(&text, "un ");
        assert_null(read_back(file.data, file.length, NULL, &text));
        assert_string_equal(sxt_text_string(&text), "un caf\xc3\xa9 noir");
    }
}

static void keep_damage(void *context, enum sxt_severity severity, const char *text)
{
    assert_int_equal(severity, SXT_DAMAGE);
    sxt_text_add(context, text);
}

static void a_cut_packet_is_reported_at_its_start_and_keeps_whole_statements(void **state)
{
    (void)state;
    TEXT(file);
    add_packet(&file, false, 1, 37, "one;");
    size_t second = file.length;
    add_packet(&file, false, 1, 37, "t;wo");
    for (size_t size = second + 1; size <= file.length; size++) {
        TEXT(text);
        TEXT(damage);
        struct sxt_monitor monitor = {.message = keep_damage, .context = &damage};
        assert_null(read_back(file.data, size, &monitor, &text));
        bool whole = size >= second + 37 + 4;
        assert_string_equal(sxt_text_string(&text), whole                     ? "one;t;wo"
                                                    : size >= second + 37 + 2 ? "one;t;"
                                                                              : "one;");
        assert_true(whole ? !damage.length : strstr(sxt_text_string(&damage), ", byte 46: ") != NULL);
    }
}

static unsigned loaded;

static int load_if_metadata(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    if (kind != FTW_F || strcmp(path + place->base, "metadata") != 0)
        return 0;
    TEXT(text);
    assert_null(sxt_metadata_read(path, NULL, &text));
    if (sxt_text_string(&text)[0] == '\x1e') // CTF 2
        return 0;
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = NULL;
    SXT_AUTO(sxt_error)
    struct sxt_error *err = sxt_metadata_parse(path, (struct sxt_str){text.data, text.length}, NULL, &trace);
    if (err)
        fail_msg("%s: %s", path, err->message);
    loaded++;
    return 0;
}

static void every_sample_trace_loads(void **state)
{
    (void)state;
    const char *samples = "../shared/traces/";
    if (access(samples, R_OK) != 0) {
        print_message("skipped: %s is absent\n", samples);
        skip();
    }
    assert_int_equal(nftw(samples, load_if_metadata, 16, 0), 0);
    assert_true(loaded > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_give_their_place_and_cause),
        cmocka_unit_test(input_past_a_limit_is_refused),
        cmocka_unit_test(large_metadata_loads),
        cmocka_unit_test(text_that_is_cut_or_changed_loads_or_gives_a_place),
        cmocka_unit_test(packets_of_every_form_are_joined),
        cmocka_unit_test(a_cut_packet_is_reported_at_its_start_and_keeps_whole_statements),
        cmocka_unit_test(every_sample_trace_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
