#include "convert/classes.h"

#include "convert/sources.h"
#include "ctf/writer.h"

// The packet context starts this many bits into a packet.
enum { LARGEST_CONTEXT_ALIGNMENT = 256 };

enum change { BOOLEAN, BIT_MAP, BLOB, NAME, STATEMENTS, HIDDEN_TIME, COPY, CHANGE_COUNT };

// A look at the fields that are kept.
struct class_survey {
    unsigned major;
    bool filled[SXT_SLOT_COUNT];
    // The old stream class, once values may be carried over from its headers; and the fields that hold them.
    const struct sxt_stream_class *headers;
    const struct sxt_field_class *carried[SXT_FIRST_EVENT_SLOT];
    size_t carried_count;
    const char *changed[CHANGE_COUNT]; // The first field or event of each kind.
};

static enum change change_of(const struct sxt_field_class *field, unsigned major)
{
    static const char word[] = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (major == 2)
        return field->hidden && sxt_field_is_integer(field) ? HIDDEN_TIME : CHANGE_COUNT;
    if (field->name && field->name[strspn(field->name, word)])
        return NAME;
    if (field->kind == SXT_FIELD_BOOL)
        return BOOLEAN;
    if (field->kind == SXT_FIELD_BITS)
        return BIT_MAP;
    return field->kind == SXT_FIELD_BLOB ? BLOB : CHANGE_COUNT;
}

static const struct sxt_field_class *find_slot(const struct sxt_field_class *field, uint16_t slot)
{
    const struct sxt_field_class *found = field && field->slot == slot ? field : NULL;
    for (uint32_t i = 0; field && !found && i < field->child_count; i++)
        found = find_slot(&field->children[i], slot);
    return found;
}

// A length or selector that lay in one of the old headers moves to the end of the new event header.
static void carry(struct class_survey *survey, uint16_t slot)
{
    if (!survey->headers)
        return;
    const struct sxt_field_class *field = find_slot(survey->headers->event_header, slot);
    field = field ? field : find_slot(survey->headers->trace->packet_header, slot);
    if (field) {
        survey->carried[survey->carried_count++] = field;
        survey->filled[slot] = true;
    }
}

static struct sxt_error *declare_carried(const struct class_survey *survey, struct sxt_arena *arena,
                                         struct sxt_field_class *header)
{
    struct sxt_field_class *members =
        SXT_TRY_NEW_ARRAY(arena, struct sxt_field_class, header->child_count + survey->carried_count);
    memcpy(members, header->children, header->child_count * sizeof(*members));
    header->children = members;
    for (size_t i = 0; i < survey->carried_count; i++) {
        const struct sxt_field_class *old = survey->carried[i];
        const char *name = SXT_TRY_ALLOC(sxt_arena_printf(arena, "carried_%zu", i));
        members[header->child_count++] = (struct sxt_field_class)SXT_CTF_INTEGER(
            name, old->kind, 64, .slot = old->slot, .mappings = old->mappings,
            .mapping_count = old->mapping_count);
    }
    return NULL;
}

// The last `extras` members of a packet context are the user's, and may have the names of the others.
static struct sxt_error *avoid_clashes(struct sxt_field_class *context, size_t extras, unsigned major,
                                       struct sxt_arena *arena)
{
    struct sxt_field_class theirs = {.children = context->children + context->child_count - extras,
                                     .child_count = (uint32_t)extras};
    for (struct sxt_field_class *ours = context->children; ours < theirs.children; ours++) {
        while (sxt_child_find(&theirs, ours->name)) {
            if (major == 1)
                return sxt_fail(SXT_E_UNSUPPORTED,
                                "CTF 1.8 cannot describe the field `%s`: its name has a meaning there",
                                ours->name);
            ours->name = SXT_TRY_ALLOC(sxt_arena_printf(arena, "%s_", ours->name));
        }
    }
    return NULL;
}

static struct sxt_error *look_at(struct class_survey *survey, const struct sxt_field_class *field,
                                 const char *name)
{
    if (!field)
        return NULL;
    name = field->name ? field->name : name;
    if (field->source && !survey->filled[field->source])
        carry(survey, field->source);
    if (field->roles)
        return sxt_fail(SXT_E_UNSUPPORTED,
                        "the field `%s` depends on the trace's own headers, which a conversion replaces",
                        name);
    enum change change = change_of(field, survey->major);
    if (change != CHANGE_COUNT && !survey->changed[change])
        survey->changed[change] = name;
    survey->filled[field->slot] = true;
    for (uint32_t i = 0; i < field->child_count; i++)
        SXT_TRY(look_at(survey, &field->children[i], name));
    return NULL;
}

static struct sxt_error *look_at_events(struct class_survey *survey, const struct sxt_stream_class *stream)
{
    SXT_TRY(look_at(survey, stream->common_context, "context"));
    SXT_EACH_OF(cls, stream->events, stream->event_count) {
        if (cls->id > UINT32_MAX)
            return sxt_fail(SXT_E_UNSUPPORTED, "the id of the event `%s` is wider than 32 bits", cls->name);
        if (cls->statements && survey->major == 1 && !survey->changed[STATEMENTS])
            survey->changed[STATEMENTS] = cls->name;
        SXT_TRY(look_at(survey, cls->specific_context, cls->name));
        SXT_TRY(look_at(survey, cls->payload, cls->name));
    }
    return NULL;
}

static void tell_changes(const struct class_survey *survey, const struct sxt_trace *trace,
                         struct sxt_monitor *monitor)
{
    static const char *const texts[CHANGE_COUNT] = {
        [BOOLEAN] = "CTF 1.8 has no booleans, so they become integers",
        [BIT_MAP] = "CTF 1.8 has no bit arrays or bit maps, so they become integers",
        [BLOB] = "CTF 1.8 has no blobs, so they become arrays of bytes",
        [NAME] = "CTF 1.8 has only identifiers for names, so others are respelled",
        [STATEMENTS] = "CTF 1.8 has no attributes, so the state model in them is left out",
        [HIDDEN_TIME] = "CTF 2 cannot tie an event's own fields to a clock, so they become plain integers",
        [COPY] = "some lengths or selectors are out of a reader's reach, so they are repeated in new fields",
    };
    for (size_t i = 0; i < CHANGE_COUNT; i++) {
        if (survey->changed[i])
            sxt_say(monitor, SXT_WARNING, "%s: %s (the first is `%s`)", trace->path, texts[i],
                    survey->changed[i]);
    }
}

static struct sxt_error *add_stream(struct sxt_builder *builder, struct class_survey *survey,
                                    const struct sxt_stream_class *from, struct sxt_stream_class *ret)
{
    SXT_AUTO_ARRAY(struct sxt_field_class) extras = {0};
    memset(survey->filled, 0, sizeof(survey->filled));
    survey->headers = NULL;
    survey->carried_count = 0;
    SXT_EACH_OF(member, from->packet_context->children,
                from->packet_context ? from->packet_context->child_count : 0) {
        if (member->hidden)
            continue;
        if (member->alignment > LARGEST_CONTEXT_ALIGNMENT)
            return sxt_fail(SXT_E_UNSUPPORTED, "the packet's field `%s` is aligned to more than %d bits",
                            member->name, LARGEST_CONTEXT_ALIGNMENT);
        SXT_TRY(look_at(survey, member, NULL));
        SXT_TRY(SXT_PUSH(&extras, *member));
    }
    survey->headers = from;
    SXT_TRY(look_at_events(survey, from));
    struct sxt_stream_draft draft = {.cls = *from};
    draft.cls.trace = builder->trace;
    SXT_TRY(sxt_ctf_declare_framing(builder, &draft, extras.items, extras.count));
    if (!from->clock)
        sxt_ctf_drop_times(&draft.cls);
    *ret = draft.cls;
    SXT_TRY(avoid_clashes(ret->packet_context, extras.count, survey->major, &builder->trace->arena));
    SXT_TRY(declare_carried(survey, &builder->trace->arena, ret->event_header));
    return sxt_copy_sources(ret, survey->major, &builder->trace->arena, &survey->changed[COPY]);
}

// It counts nanoseconds from the moment at which the old one read zero, so no event comes before it.
static struct sxt_error *correct_clock(const struct sxt_trace *trace, struct sxt_trace_class *cls,
                                       size_t index)
{
    const struct sxt_clock_class *old = trace->cls->streams[index].clock;
    for (size_t i = 0; i < index; i++) {
        if (trace->cls->streams[i].clock == old) {
            cls->streams[index].clock = cls->streams[i].clock;
            return NULL;
        }
    }
    struct sxt_clock_class *clock = SXT_TRY_NEW(&cls->arena, struct sxt_clock_class);
    // Other readers only merge traces whose clocks share an origin.
    *clock = (struct sxt_clock_class){
        .name = old->name, .uid = old->uid, .frequency = SXT_SECOND, .unix_epoch = true};
    cls->streams[index].clock = clock;
    return sxt_clock_set_offset(clock, 0,
                                sxt_host_time(trace->host, sxt_ns_add(sxt_clock_time(old, 0), trace->shift)));
}

// Readers join the traces of one UUID, on the clock of one of them. They also order the events of one moment
// by UUID, and adding to the last six bytes keeps that order.
static void move_uuid(uint8_t uuid[16])
{
    const uint64_t last = (UINT64_C(1) << 48) - 1, step = UINT64_C(1) << 32, half = sxt_load_be64(uuid + 8);
    sxt_store_be64(uuid + 8, (half & ~last) | ((half + step) & last));
}

struct sxt_error *sxt_convert_classes(const struct sxt_set *set, const struct sxt_trace *trace,
                                      unsigned major, struct sxt_trace_class **ret)
{
    SXT_AUTO(sxt_builder) struct sxt_builder builder = {0};
    SXT_TRY(sxt_builder_init(&builder));
    const struct sxt_trace_class *from = trace->cls;
    struct sxt_trace_class *cls = builder.trace;
    struct class_survey survey = {.major = major};
    cls->streams = SXT_TRY_NEW_ARRAY(&cls->arena, struct sxt_stream_class, from->stream_count);
    bool corrected = set->solution || trace->shift || trace->host->transform.count;
    for (size_t i = 0; i < from->stream_count; i++) {
        SXT_TRY(add_stream(&builder, &survey, &from->streams[i], &cls->streams[i]));
        if (corrected && from->streams[i].clock)
            SXT_TRY(correct_clock(trace, cls, i));
    }
    cls->stream_count = from->stream_count;
    cls->major = major;
    cls->env = from->env;
    cls->env_count = from->env_count;
    cls->has_uuid = from->has_uuid;
    memcpy(cls->uuid, from->uuid, sizeof(cls->uuid));
    if (corrected && cls->has_uuid)
        move_uuid(cls->uuid);
    for (uint32_t i = 0; !cls->has_uuid && cls->packet_header && i < cls->packet_header->child_count; i++) {
        struct sxt_field_class *member = &cls->packet_header->children[i];
        if (member->roles == SXT_ROLE_UUID) {
            member->name = "unused";
            member->roles = 0;
        }
    }
    tell_changes(&survey, trace, set->monitor);
    *ret = SXT_TAKE(builder.trace);
    return NULL;
}
