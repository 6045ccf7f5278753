#include <inttypes.h>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "ctf/ctf2/ctf2.h"
#include "ctf/ctf2/parser.h"

// In units of about a byte made or compared. The text's own size is allowed several times over on top of it.
enum { WORK_ALLOWANCE = 128 << 20 };

// Leaves *found alone if the property is absent.
static struct sxt_error *read_uuid(const struct ctf2_parser *parser, const struct sxt_json *fragment,
                                   uint8_t uuid[16], bool *found)
{
    const struct sxt_json *list = NULL;
    SXT_TRY(sxt_ctf2_get(parser, fragment, "uuid", SXT_JSON_ARRAY, CTF2_OPTIONAL, &list));
    if (!list)
        return NULL;
    const struct sxt_json *byte = list->first;
    for (size_t i = 0; i < 16; i++, byte = byte->next) {
        if (list->count != 16 || byte->kind != SXT_JSON_UNSIGNED || byte->number > UINT8_MAX)
            return sxt_ctf2_fail(parser, list, "a UUID must be 16 integers from 0 to 255");
        uuid[i] = (uint8_t)byte->number;
    }
    *found = true;
    return NULL;
}

// The first of two spellings of a property that the object has.
static const char *spelling(const struct sxt_json *object, const char *final, const char *candidate)
{
    return !sxt_json_get(object, final) && sxt_json_get(object, candidate) ? candidate : final;
}

static struct sxt_error *read_preamble(struct ctf2_parser *parser, const struct sxt_json *fragment)
{
    struct sxt_trace_class *trace = parser->builder->trace;
    uint64_t version = 0;
    SXT_TRY(sxt_ctf2_unsigned(parser, fragment, "version", CTF2_REQUIRED, &version));
    if (version != 2)
        return sxt_fail(SXT_E_UNSUPPORTED, "the trace is in CTF %" PRIu64 "; Sextant reads 1.8 and 2",
                        version);
    trace->major = 2;
    parser->has_preamble = true;
    return read_uuid(parser, fragment, trace->uuid, &trace->has_uuid);
}

static struct sxt_error *declare(struct sxt_interner *names, const char *name, const char *what)
{
    uint32_t number;
    size_t known = names->strings.count;
    SXT_TRY(sxt_intern(names, sxt_str(name), &number));
    return number == known ? NULL : sxt_fail(SXT_E_CORRUPT, "the %s `%.100s` is declared twice", what, name);
}

static struct sxt_error *read_alias(struct ctf2_parser *parser, const struct sxt_json *fragment)
{
    const char *name = "";
    const struct sxt_json *json = sxt_json_get(fragment, "field-class");
    SXT_TRY(sxt_ctf2_string(parser, fragment, "name", CTF2_REQUIRED, &name));
    if (!json)
        return sxt_fail(SXT_E_CORRUPT, "an alias needs the property `field-class`");
    SXT_TRY(sxt_ctf2_expand_alias(parser, json, &json));
    SXT_TRY(declare(&parser->alias_names, name, "alias"));
    return SXT_PUSH(&parser->aliases, json);
}

static struct sxt_error *read_environment(struct ctf2_parser *parser, const struct sxt_json *fragment)
{
    struct sxt_arena *arena = &parser->builder->trace->arena;
    const struct sxt_json *entries = NULL;
    SXT_TRY(sxt_ctf2_get(parser, fragment, "environment", SXT_JSON_OBJECT, CTF2_OPTIONAL, &entries));
    for (const struct sxt_json *json = entries ? entries->first : NULL; json; json = json->next) {
        struct sxt_env_entry entry = {sxt_arena_string(arena, json->key), sxt_int((int64_t)json->number)};
        if (json->kind == SXT_JSON_STRING)
            entry.value = sxt_string(sxt_arena_string(arena, json->string));
        else if (json->kind == SXT_JSON_UNSIGNED && json->number > INT64_MAX)
            entry.value = sxt_uint(json->number);
        else if (json->kind != SXT_JSON_UNSIGNED && json->kind != SXT_JSON_NEGATIVE)
            return sxt_ctf2_fail(parser, json,
                                 "a value of the environment must be a string or a 64-bit integer");
        SXT_TRY(entry.name && entry.value.kind != SXT_NULL ? SXT_PUSH(&parser->builder->env, entry)
                                                           : sxt_no_memory());
    }
    return NULL;
}

static struct sxt_error *read_trace_class(struct ctf2_parser *parser, const struct sxt_json *fragment)
{
    struct sxt_trace_class *trace = parser->builder->trace;
    if (parser->has_trace_class || parser->builder->streams.count)
        return sxt_fail(SXT_E_CORRUPT,
                        "there can be one trace class, and it comes before the stream classes");
    parser->has_trace_class = true;
    const char *uid = NULL;
    SXT_TRY(sxt_ctf2_string(parser, fragment, "uid", CTF2_OPTIONAL, &uid));
    if (!trace->has_uuid)
        SXT_TRY(read_uuid(parser, fragment, trace->uuid, &trace->has_uuid));
    // Folders of one trace are told by their UUID, which any unique name can stand in for.
    if (!trace->has_uuid && uid && *uid) {
        sxt_store_be64(trace->uuid, sxt_hash_bytes(uid, strlen(uid), 0));
        trace->has_uuid = true;
    }
    SXT_TRY(read_environment(parser, fragment));
    return sxt_ctf2_root(parser, fragment, SXT_PACKET_HEADER, &trace->packet_header);
}

static struct sxt_error *read_clock_offset(const struct ctf2_parser *parser, const struct sxt_json *fragment,
                                           struct sxt_clock_class *clock)
{
    const struct sxt_json *offset = NULL;
    SXT_TRY(sxt_ctf2_get(parser, fragment, spelling(fragment, "offset-from-origin", "offset"),
                         SXT_JSON_OBJECT, CTF2_OPTIONAL, &offset));
    const struct sxt_json *negative = sxt_json_get(offset, "seconds");
    if (negative && negative->kind != SXT_JSON_NEGATIVE)
        negative = NULL;
    uint64_t seconds = 0, cycles = 0;
    SXT_TRY(sxt_ctf2_unsigned(parser, offset, "cycles", CTF2_OPTIONAL, &cycles));
    if (!negative)
        SXT_TRY(sxt_ctf2_unsigned(parser, offset, "seconds", CTF2_OPTIONAL, &seconds));
    return sxt_clock_set_offset(clock, negative ? (sxt_i128)(int64_t)negative->number : (sxt_i128)seconds,
                                cycles);
}

static struct sxt_error *read_clock_identity(struct ctf2_parser *parser, const struct sxt_json *fragment,
                                             struct sxt_clock_class *clock)
{
    const struct sxt_json *origin = sxt_json_get(fragment, "origin"), *is_epoch = NULL;
    SXT_TRY(sxt_ctf2_get(parser, fragment, "origin-is-unix-epoch", SXT_JSON_BOOL, CTF2_OPTIONAL, &is_epoch));
    // The release candidates, which gave a clock no id, took the epoch for granted.
    clock->unix_epoch = is_epoch ? is_epoch->number : !origin && !sxt_json_get(fragment, "id");
    if (origin && origin->kind == SXT_JSON_STRING)
        clock->unix_epoch = strcmp(origin->string, "unix-epoch") == 0;

    uint8_t uuid[16];
    bool has_uuid = false;
    SXT_TRY(sxt_ctf2_string(parser, fragment, "name", CTF2_OPTIONAL, &clock->name));
    SXT_TRY(sxt_ctf2_string(parser, fragment, "uid", CTF2_OPTIONAL, &clock->uid));
    SXT_TRY(read_uuid(parser, fragment, uuid, &has_uuid));
    if (clock->uid || !has_uuid)
        return NULL;
    clock->uid =
        sxt_arena_printf(&parser->builder->trace->arena, "%08x-%04x-%04x-%04x-%04x%08x", sxt_load_be32(uuid),
                         sxt_load_be16(uuid + 4), sxt_load_be16(uuid + 6), sxt_load_be16(uuid + 8),
                         sxt_load_be16(uuid + 10), sxt_load_be32(uuid + 12));
    return clock->uid ? NULL : sxt_no_memory();
}

static struct sxt_error *read_clock_class(struct ctf2_parser *parser, const struct sxt_json *fragment)
{
    struct sxt_clock_class *clock = SXT_TRY_NEW(&parser->builder->trace->arena, struct sxt_clock_class);
    SXT_TRY(sxt_ctf2_string(parser, fragment, spelling(fragment, "id", "name"), CTF2_REQUIRED, &clock->name));
    SXT_TRY(declare(&parser->clock_ids, clock->name, "clock class"));
    SXT_TRY(SXT_PUSH(&parser->clocks, clock));
    SXT_TRY(sxt_ctf2_unsigned(parser, fragment, "frequency", CTF2_REQUIRED, &clock->frequency));
    if (!clock->frequency)
        return sxt_fail(SXT_E_CORRUPT, "a clock's frequency cannot be 0");
    SXT_TRY(read_clock_offset(parser, fragment, clock));
    return read_clock_identity(parser, fragment, clock);
}

static struct sxt_error *read_stream_class(struct ctf2_parser *parser, const struct sxt_json *fragment)
{
    uint64_t id = 0;
    const char *clock_id = NULL;
    SXT_TRY(sxt_ctf2_unsigned(parser, fragment, "id", CTF2_OPTIONAL, &id));
    SXT_TRY(sxt_ctf2_string(parser, fragment,
                            spelling(fragment, "default-clock-class-id", "default-clock-class-name"),
                            CTF2_OPTIONAL, &clock_id));
    SXT_TRY(sxt_builder_add_stream(parser->builder, id, &parser->owner.stream));
    struct sxt_stream_class *stream = &parser->owner.stream->cls;
    if (clock_id) {
        uint32_t number = sxt_interner_find(&parser->clock_ids, sxt_str(clock_id));
        if (number == SXT_NONE)
            return sxt_fail(SXT_E_CORRUPT, "no earlier fragment declares the clock class `%.100s`", clock_id);
        stream->clock = parser->clocks.items[number];
    }
    SXT_TRY(sxt_ctf2_root(parser, fragment, SXT_PACKET_CONTEXT, &stream->packet_context));
    SXT_TRY(sxt_ctf2_root(parser, fragment, SXT_EVENT_HEADER, &stream->event_header));
    return sxt_ctf2_root(parser, fragment, SXT_COMMON_CONTEXT, &stream->common_context);
}

const char *const sxt_ctf2_log_levels[SXT_CTF2_LOG_LEVELS] = {
    "emergency",    "alert",      "critical",       "error",         "warning",
    "notice",       "info",       "debug:system",   "debug:program", "debug:process",
    "debug:module", "debug:unit", "debug:function", "debug:line",    "debug"};

// Attributes never affect decoding, so those that make no sense are passed over.
static struct sxt_error *read_tracer_attributes(struct ctf2_parser *parser, const struct sxt_json *attributes,
                                                struct sxt_event_class *cls)
{
    const struct sxt_json *level = sxt_json_get(attributes, "log-level"),
                          *uri = sxt_json_get(attributes, "emf-uri");
    for (int i = 0; level && level->kind == SXT_JSON_STRING && i < SXT_CTF2_LOG_LEVELS; i++) {
        if (strcmp(level->string, sxt_ctf2_log_levels[i]) == 0)
            cls->log_level = i;
    }
    return uri && uri->kind == SXT_JSON_STRING
               ? sxt_ctf2_string(parser, attributes, "emf-uri", CTF2_OPTIONAL, &cls->emf_uri)
               : NULL;
}

static struct sxt_error *read_statements(struct ctf2_parser *parser, const struct sxt_json *state,
                                         struct sxt_event_class *cls)
{
    SXT_AUTO(sxt_text) struct sxt_text joined = {0};
    if (state && state->kind == SXT_JSON_STRING)
        sxt_text_add(&joined, state->string);
    for (const struct sxt_json *item = state && state->kind == SXT_JSON_ARRAY ? state->first : NULL; item;
         item = item->next) {
        if (item->kind == SXT_JSON_STRING)
            sxt_text_printf(&joined, "%s%s", joined.length ? "; " : "", item->string);
    }
    if (!joined.length)
        return sxt_text_error(&joined);
    cls->statements = sxt_arena_string(&parser->builder->trace->arena, sxt_text_string(&joined));
    return cls->statements ? sxt_text_error(&joined) : sxt_no_memory();
}

static struct sxt_error *read_event_class(struct ctf2_parser *parser, const struct sxt_json *fragment)
{
    uint64_t id = 0, stream_id = 0;
    SXT_TRY(sxt_ctf2_unsigned(parser, fragment, "id", CTF2_OPTIONAL, &id));
    SXT_TRY(sxt_ctf2_unsigned(parser, fragment, "data-stream-class-id", CTF2_OPTIONAL, &stream_id));
    uint32_t index = sxt_map_get(&parser->builder->stream_ids, stream_id);
    if (index == SXT_NONE)
        return sxt_fail(SXT_E_CORRUPT, "no earlier fragment declares the stream class %" PRIu64, stream_id);
    struct sxt_stream_draft *stream = parser->owner.stream = &parser->builder->streams.items[index];
    SXT_TRY(sxt_builder_add_event(parser->builder, stream, id, &parser->owner.event));
    struct sxt_event_class *cls = parser->owner.event;
    SXT_TRY(sxt_ctf2_string(parser, fragment, "name", CTF2_OPTIONAL, &cls->name));

    const struct sxt_json *attributes =
        sxt_json_get(fragment, spelling(fragment, "attributes", "user-attributes"));
    SXT_TRY(read_tracer_attributes(parser, sxt_json_get(attributes, "babeltrace.org,2020"), cls));
    SXT_TRY(read_tracer_attributes(parser, sxt_json_get(attributes, "lttng.org,2009"), cls));
    SXT_TRY(read_statements(parser, sxt_json_get(sxt_json_get(attributes, "sextant"), "state"), cls));

    parser->roots[SXT_PACKET_CONTEXT] = stream->cls.packet_context;
    parser->roots[SXT_EVENT_HEADER] = stream->cls.event_header;
    parser->roots[SXT_COMMON_CONTEXT] = stream->cls.common_context;
    SXT_TRY(sxt_ctf2_root(parser, fragment, SXT_SPECIFIC_CONTEXT, &cls->specific_context));
    return sxt_ctf2_root(parser, fragment, SXT_PAYLOAD, &cls->payload);
}

static struct sxt_error *read_fragment(struct ctf2_parser *parser, const struct sxt_json *fragment)
{
    static const char *const names[] = {"preamble",    "field-class-alias", "trace-class",
                                        "clock-class", "data-stream-class", "event-record-class",
                                        NULL};
    static struct sxt_error *(*const readers[])(struct ctf2_parser *, const struct sxt_json *) = {
        read_preamble, read_alias, read_trace_class, read_clock_class, read_stream_class, read_event_class};
    const struct sxt_json *type = NULL;
    int index;
    SXT_TRY(sxt_ctf2_object(parser, fragment, "a fragment"));
    SXT_TRY(sxt_ctf2_get(parser, fragment, "type", SXT_JSON_STRING, CTF2_REQUIRED, &type));
    SXT_TRY(sxt_ctf2_word(parser, type, "fragment type", names, &index));
    if ((readers[index] == read_preamble) == parser->has_preamble)
        return sxt_fail(SXT_E_CORRUPT, "the metadata must start with a preamble, and have only one");
    return readers[index](parser, fragment);
}

struct fragment_run {
    struct ctf2_parser parser;
    struct sxt_arena scratch,
        kept; // Only an alias outlives its fragment, so only that is parsed into `kept`.
    SXT_ARRAY(struct sxt_str) unhashed; // The fragments that have been read, and are not in `hashes` yet.
    struct sxt_map hashes;
};

static void fragment_run_cleanup(struct fragment_run *run)
{
    sxt_interner_deinit(&run->parser.alias_names);
    sxt_interner_deinit(&run->parser.clock_ids);
    free(run->parser.aliases.items);
    free(run->parser.clocks.items);
    sxt_map_deinit(&run->parser.members);
    sxt_arena_deinit(&run->scratch);
    sxt_arena_deinit(&run->kept);
    free(run->unhashed.items);
    sxt_map_deinit(&run->hashes);
}

// A fragment that is like an earlier one declares nothing new. Takes `err`, which reading it gave, and gives
// it back otherwise.
static struct sxt_error *unless_repeated(struct fragment_run *run, uint64_t hash, struct sxt_error *err)
{
    SXT_AUTO(sxt_error) struct sxt_error *refusal = err;
    const struct sxt_json_source *source = &run->parser.source;
    while (run->unhashed.count) {
        struct sxt_str text = run->unhashed.items[--run->unhashed.count];
        size_t begin = (size_t)(text.data - source->text.data);
        const struct sxt_json *earlier;
        bool cut;
        sxt_arena_reset(&run->scratch);
        SXT_TRY(sxt_json_parse(source, begin, begin + text.length, &run->scratch, &cut, &earlier));
        SXT_TRY(sxt_map_put(&run->hashes, sxt_json_hash(earlier), 0));
    }
    return sxt_map_get(&run->hashes, hash) == SXT_NONE ? SXT_TAKE(refusal) : NULL;
}

static struct sxt_error *read_piece(struct fragment_run *run, size_t begin, size_t end, bool *cut)
{
    struct ctf2_parser *parser = &run->parser;
    const struct sxt_json *fragment;
    sxt_arena_reset(&run->scratch);
    SXT_TRY(sxt_json_parse(&parser->source, begin, end, &run->scratch, cut, &fragment));
    if (sxt_json_get(fragment, "field-class")) {
        size_t before = run->kept.size;
        SXT_TRY(sxt_json_parse(&parser->source, begin, end, &run->kept, cut, &fragment));
        SXT_TRY(sxt_ctf2_spend(parser, fragment, run->kept.size - before));
    }
    struct sxt_error *err = sxt_ctf2_place(parser, fragment, read_fragment(parser, fragment));
    if (err)
        return err->code == SXT_E_CORRUPT ? unless_repeated(run, sxt_json_hash(fragment), err) : err;
    return SXT_PUSH(&run->unhashed, (struct sxt_str){parser->source.text.data + begin, end - begin});
}

static bool is_padding(char c)
{
    return !c || strchr(" \t\r\n\x1e", c);
}

struct sxt_error *sxt_ctf2_parse(const char *path, struct sxt_str text, struct sxt_monitor *monitor,
                                 struct sxt_builder *builder)
{
    while (text.length && is_padding(text.data[text.length - 1]))
        text.length--;
    SXT_AUTO(fragment_run)
    struct fragment_run run = {.parser = {.source = {path, text},
                                          .builder = builder,
                                          .work_left = WORK_ALLOWANCE + 4 * text.length}};
    for (size_t begin = 0, end; begin < text.length; begin = end) {
        while (is_padding(text.data[begin]))
            begin++;
        const char *next = memchr(text.data + begin, SXT_CTF2_SEPARATOR, text.length - begin);
        end = next ? (size_t)(next - text.data) : text.length;
        bool cut = false;
        struct sxt_error *err = read_piece(&run, begin, end, &cut);
        if (err && !(cut && !next && builder->streams.count))
            return err;
        if (err) {
            sxt_error_destroy(err);
            err = sxt_fail(SXT_E_CORRUPT, "the metadata ends inside this fragment; skipped %zu bytes",
                           end - begin);
            sxt_say_error(monitor, SXT_DAMAGE, sxt_json_place(err, &run.parser.source, begin));
        }
    }
    return NULL;
}
