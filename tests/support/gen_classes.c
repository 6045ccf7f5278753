// Invents the classes of a random trace.
#include "support/gen.h"

enum { MAX_NESTING = 3, MAX_SOURCES = 256 };

struct inventor {
    struct gen_trace *trace;
    struct rng *rng;
    enum sxt_scope scope;
    unsigned names;
    bool plain; // Mostly whole bytes with no padding, as LTTng writes on x86 and as the fast paths like.
    // The lengths and tags that the next field may refer to.
    const struct gen_field *sources[MAX_SOURCES];
    size_t source_count;
};

static const char *new_name(struct inventor *in, const char *prefix)
{
    return must(sxt_arena_printf(&in->trace->arena, "%s%u", prefix, in->names++));
}

static struct gen_field *add_field(struct inventor *in, struct gen_field *parent, const char *name,
                                   enum gen_kind kind)
{
    struct gen_field *field = must(SXT_NEW(&in->trace->arena, struct gen_field));
    *field = (struct gen_field){.kind = kind,
                                .name = name,
                                .scope = in->scope,
                                .parent = parent,
                                .alignment = kind == GEN_STRING || kind == GEN_TEXT ? 8 : 1,
                                .big_endian = in->trace->big_endian};
    if (parent) {
        assert_true(parent->child_count < GEN_MAX_CHILDREN);
        parent->children[parent->child_count++] = field;
    }
    return field;
}

static struct gen_field *add_root(struct inventor *in, enum sxt_scope scope)
{
    in->scope = scope;
    return add_field(in, NULL, NULL, GEN_STRUCT);
}

static struct gen_field *add_integer(struct inventor *in, struct gen_field *parent, const char *name,
                                     enum gen_role role, unsigned bits, unsigned alignment)
{
    struct gen_field *field = add_field(in, parent, name, GEN_INTEGER);
    field->role = role;
    field->length = bits;
    field->alignment = alignment;
    return field;
}

static void lay_out_number(struct inventor *in, struct gen_field *field)
{
    field->alignment = in->plain ? 8 : RNG_PICK(in->rng, 1, 1, 1, 2, 4, 8, 8, 16, 32, 64);
    // Two byte orders never share a byte.
    if (field->alignment >= 8 && field->length % 8 == 0 && rng_one_in(in->rng, 5))
        field->big_endian = !field->big_endian;
}

static void add_labels(struct inventor *in, struct gen_field *field)
{
    int64_t next = field->is_signed ? -5 : 0;
    field->label_count = rng_between(in->rng, 1, GEN_MAX_LABELS);
    for (size_t i = 0; i < field->label_count; i++) {
        int64_t low = next + (int64_t)rng_below(in->rng, 2), high = low + (int64_t)rng_below(in->rng, 2);
        field->labels[i] = (struct gen_label){new_name(in, "label"), low, high};
        next = high + 1;
    }
}

static const struct gen_field *add_random_integer(struct inventor *in, struct gen_field *parent,
                                                  const char *name, enum gen_role role)
{
    bool labelled = role == GEN_TAG || (role == GEN_ANY && rng_one_in(in->rng, 6));
    unsigned bits = in->plain || rng_one_in(in->rng, 3) ? RNG_PICK(in->rng, 8, 16, 32, 64)
                                                        : rng_between(in->rng, labelled ? 5 : 1, 64);
    struct gen_field *field = add_integer(in, parent, name, role, bits, 1);
    field->is_signed = role != GEN_LENGTH && rng_one_in(in->rng, 2);
    lay_out_number(in, field);
    if (labelled)
        add_labels(in, field);
    if (role != GEN_ANY && in->source_count < MAX_SOURCES)
        in->sources[in->source_count++] = field;
    return field;
}

static bool encloses(const struct gen_field *outer, const struct gen_field *field)
{
    while (field && field != outer)
        field = field->parent;
    return field != NULL;
}

static bool is_reached_through_structures(const struct gen_field *field)
{
    while (field->parent && field->parent->kind == GEN_STRUCT)
        field = field->parent;
    return !field->parent;
}

// An earlier field with this role, or a new one if `parent` can take it; or NULL.
static const struct gen_field *find_source(struct inventor *in, struct gen_field *parent, enum gen_role role)
{
    for (int tries = 0; tries < 3 && in->source_count; tries++) {
        const struct gen_field *source = in->sources[rng_below(in->rng, in->source_count)];
        if (source->role == role &&
            (encloses(source->parent, parent) || is_reached_through_structures(source)))
            return source;
    }
    return parent->kind == GEN_STRUCT ? add_random_integer(in, parent, new_name(in, "n"), role) : NULL;
}

static void add_random_field(struct inventor *in, struct gen_field *parent, const char *name, unsigned depth);

static void add_members(struct inventor *in, struct gen_field *parent, uint64_t most, unsigned depth)
{
    for (uint64_t count = rng_below(in->rng, most + 1); count; count--) {
        if (rng_one_in(in->rng, 6))
            add_random_integer(in, parent, new_name(in, "n"), RNG_PICK(in->rng, GEN_LENGTH, GEN_TAG));
        else
            add_random_field(in, parent, new_name(in, "f"), depth);
    }
}

static void add_dependent(struct inventor *in, struct gen_field *parent, const char *name, enum gen_kind kind,
                          unsigned depth)
{
    const struct gen_field *source = NULL;
    if (kind == GEN_VARIANT || rng_one_in(in->rng, 2))
        source = find_source(in, parent, kind == GEN_VARIANT ? GEN_TAG : GEN_LENGTH);
    struct gen_field *field = add_field(in, parent, name, kind == GEN_VARIANT && !source ? GEN_STRING : kind);
    field->source = source;
    field->absolute = source && (!encloses(source->parent, parent) ||
                                 (is_reached_through_structures(source) && rng_one_in(in->rng, 3)));
    field->length = rng_below(in->rng, kind == GEN_TEXT ? 18 : 4);
    if (kind == GEN_ARRAY)
        add_random_field(in, field, NULL, depth + 1);
    for (size_t i = 0; kind == GEN_VARIANT && source && i < source->label_count; i++)
        add_random_field(in, field, source->labels[i].name, depth + 1);
}

static void add_random_field(struct inventor *in, struct gen_field *parent, const char *name, unsigned depth)
{
    enum gen_kind kind = rng_below(in->rng, depth < MAX_NESTING ? GEN_VARIANT + 1 : GEN_STRUCT);
    if (rng_one_in(in->rng, 2) || kind == GEN_INTEGER) {
        add_random_integer(in, parent, name, GEN_ANY);
    } else if (kind == GEN_FLOAT) {
        struct gen_field *field = add_field(in, parent, name, kind);
        field->length = RNG_PICK(in->rng, 32, 64);
        lay_out_number(in, field);
    } else if (kind == GEN_STRING) {
        add_field(in, parent, name, kind);
    } else if (kind == GEN_STRUCT) {
        struct gen_field *field = add_field(in, parent, name, kind);
        field->alignment = in->plain ? 1 : RNG_PICK(in->rng, 1, 1, 1, 8, 32, 128);
        add_members(in, field, 4, depth + 1);
    } else {
        add_dependent(in, parent, name, kind, depth);
    }
}

static struct gen_field *random_scope(struct inventor *in, enum sxt_scope scope, uint64_t most)
{
    struct gen_field *root = add_root(in, scope);
    add_members(in, root, most, 0);
    return root;
}

// `natural` is the form for processors that cannot load from any address.
static void add_lttng_header(struct inventor *in, struct gen_stream_class *cls, bool compact, bool natural)
{
    unsigned word = natural ? 32 : 8, half_word = natural ? 16 : 8;
    cls->short_id_bits = compact ? 5 : 16;
    cls->time_bits = compact ? 27 : 32;
    cls->header->alignment = compact ? word : half_word;

    struct gen_field *id =
        add_integer(in, cls->header, "id", GEN_SHORT_ID, cls->short_id_bits, compact ? 1 : half_word);
    int64_t escape = (1 << cls->short_id_bits) - 1;
    id->labels[0] = (struct gen_label){"compact", 0, escape - 1};
    id->labels[1] = (struct gen_label){"extended", escape, escape};
    id->label_count = 2;

    struct gen_field *forms = add_field(in, cls->header, "v", GEN_VARIANT);
    forms->source = id;
    add_integer(in, add_field(in, forms, "compact", GEN_STRUCT), "timestamp", GEN_TIME, cls->time_bits,
                compact ? 1 : word);
    struct gen_field *extended = add_field(in, forms, "extended", GEN_STRUCT);
    add_integer(in, extended, "id", GEN_EVENT_ID, 32, word);
    add_integer(in, extended, "timestamp", GEN_TIME, 64, natural ? 64 : 8);
}

static void add_flat_header(struct inventor *in, struct gen_stream_class *cls)
{
    if (in->trace->frequency)
        cls->time_bits = RNG_PICK(in->rng, 8, 13, 16, 27, 32, 48, 61, 64);
    bool time_first = rng_one_in(in->rng, 2);
    for (int i = 0; i < 2; i++) {
        if (i == time_first)
            lay_out_number(
                in, add_integer(in, cls->header, "id", GEN_EVENT_ID, RNG_PICK(in->rng, 8, 16, 32, 64), 1));
        else if (cls->time_bits)
            add_integer(in, cls->header, "timestamp", GEN_TIME, cls->time_bits, cls->time_bits % 8 ? 1 : 8);
    }
}

static void add_header(struct inventor *in, struct gen_stream_class *cls)
{
    if ((cls->timed_packets || !in->trace->frequency) && rng_one_in(in->rng, 8))
        return;
    cls->header = add_root(in, SXT_EVENT_HEADER);
    if (!in->trace->frequency || rng_one_in(in->rng, 3)) {
        add_flat_header(in, cls);
        return;
    }
    bool compact = rng_one_in(in->rng, 2);
    add_lttng_header(in, cls, compact, rng_one_in(in->rng, 3));
}

static void add_packet_context(struct inventor *in, struct gen_stream_class *cls)
{
    struct gen_field *root = cls->packet_context = add_root(in, SXT_PACKET_CONTEXT);
    unsigned word = RNG_PICK(in->rng, 32, 64);
    cls->timed_packets = in->trace->frequency && !rng_one_in(in->rng, 4);
    if (cls->timed_packets)
        add_integer(in, root, "timestamp_begin", GEN_BEGIN, 64, 8);
    if (cls->timed_packets && !rng_one_in(in->rng, 5))
        add_integer(in, root, "timestamp_end", GEN_END, 64, 8);
    add_integer(in, root, "content_size", GEN_CONTENT_SIZE, word, 8);
    add_integer(in, root, "packet_size", GEN_PACKET_SIZE, word, 8);
    if (rng_one_in(in->rng, 2))
        add_integer(in, root, "packet_seq_num", GEN_SEQUENCE, 64, 8);
    if (rng_one_in(in->rng, 2))
        add_integer(in, root, "events_discarded", GEN_DISCARDED, RNG_PICK(in->rng, 8, word), 8);
    if (rng_one_in(in->rng, 2))
        add_integer(in, root, "cpu_id", GEN_CPU, 32, 8);
    if (rng_one_in(in->rng, 3))
        add_members(in, root, 3, MAX_NESTING - 1);
}

static void add_event_class(struct inventor *in, struct gen_stream_class *stream, uint64_t id)
{
    size_t shared_sources = in->source_count;
    struct gen_event_class *cls = &stream->events[stream->event_count++];
    *cls = (struct gen_event_class){.name = new_name(in, "gen:event"), .id = id};
    if (rng_one_in(in->rng, 4))
        cls->context = random_scope(in, SXT_SPECIFIC_CONTEXT, 3);
    // An event must have a size, and without a content size it must end on a byte.
    bool needs_last_byte = !stream->header || !stream->packet_context;
    if (needs_last_byte || !rng_one_in(in->rng, 10))
        cls->payload = random_scope(in, SXT_PAYLOAD, 6);
    if (needs_last_byte)
        add_integer(in, cls->payload, "last", GEN_ANY, 8, 8);
    in->source_count = shared_sources;
}

static void add_stream_class(struct inventor *in, struct gen_stream_class *cls)
{
    in->source_count = 0;
    if (!rng_one_in(in->rng, 8))
        add_packet_context(in, cls);
    add_header(in, cls);
    if (rng_one_in(in->rng, 2))
        cls->context = random_scope(in, SXT_COMMON_CONTEXT, 3);
    uint64_t id = 0;
    for (uint64_t count = cls->header ? rng_between(in->rng, 1, GEN_MAX_CLASSES) : 1; count; count--) {
        add_event_class(in, cls, id);
        id += RNG_PICK(in->rng, 1, 1, 1, 1, 2, 30, cls->short_id_bits ? 65534 : 1);
    }
}

void gen_invent_classes(struct gen_trace *trace)
{
    struct rng *rng = &trace->rng;
    struct inventor in = {.trace = trace, .rng = rng, .plain = rng_one_in(rng, 2)};
    trace->big_endian = rng_one_in(rng, 3);
    trace->frequency =
        RNG_PICK(rng, 0, 1000000, 19200000, 2400000000, SXT_SECOND, SXT_SECOND, SXT_SECOND, SXT_SECOND);
    trace->offset_seconds = (int64_t)RNG_PICK(rng, 0, 1413583963, -1000);
    trace->offset_cycles = rng_below(rng, trace->frequency);

    trace->packet_header = add_root(&in, SXT_PACKET_HEADER);
    add_integer(&in, trace->packet_header, "magic", GEN_MAGIC, 32, 8);
    add_integer(&in, trace->packet_header, "stream_id", GEN_STREAM_CLASS, RNG_PICK(rng, 8, 32), 8);
    add_integer(&in, trace->packet_header, "stream_instance_id", GEN_STREAM_ID, RNG_PICK(rng, 8, 64), 8);

    trace->class_count = rng_between(rng, 1, SXT_COUNT(trace->classes));
    for (size_t i = 0; i < trace->class_count; i++) {
        trace->classes[i].id = 3 * i;
        add_stream_class(&in, &trace->classes[i]);
    }
}
