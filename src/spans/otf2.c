#include "spans/otf2.h"

#include <inttypes.h>

#include "trace/cursor.h"

enum { MAX_DEFINITIONS = 1000000, OF_OTF2 = 4 << 28 };
// Of OTF2_CollectiveOp: in these all wait for the root; in those, only the root waits.
enum { FROM_ROOT = 1 << 1 | 1 << 4 | 1 << 5, TO_ROOT = 1 << 2 | 1 << 3 | 1 << 12 };

enum { STRING, REGION, LOCATION, PROCESS, COMMUNICATOR, MEMBER, ENTER, LEAVE, COLLECTIVE, SEND, RECEIVE };

static const struct sxt_probe_spec specs[] = {
    {"GlobalDef_String", STRING, 2, {"self", "stringValue"}},
    {"GlobalDef_Region", REGION, 2, {"self", "name"}},
    {"GlobalDef_Location", LOCATION, 2, {"self", "locationGroup"}},
    {"GlobalDef_LocationGroup", PROCESS, 2, {"self", "name"}},
    {"GlobalDef_Comm", COMMUNICATOR, 2, {"self", "group"}},
    {"GlobalDef_GroupMember", MEMBER, 3, {"group", "rank", "location"}},
    {"Event_Enter", ENTER, 2, {"locationID", "region"}},
    {"Event_Leave", LEAVE, 2, {"locationID", "region"}},
    {"Event_MpiCollectiveEnd", COLLECTIVE, 2, {"locationID", "communicator", "root", "collectiveOp"}},
    {"Event_MpiSend", SEND, 4, {"locationID", "communicator", "receiver", "msgTag"}},
    {"Event_MpiIsend", SEND, 4, {"locationID", "communicator", "receiver", "msgTag"}},
    {"Event_MpiRecv", RECEIVE, 4, {"locationID", "communicator", "sender", "msgTag"}},
    {"Event_MpiIrecv", RECEIVE, 4, {"locationID", "communicator", "sender", "msgTag"}},
    {0},
};

struct otf2_pass {
    struct sxt_nest *nest;
    const struct sxt_trace *trace;
    struct sxt_probes probes;
    struct sxt_map places; // Of the definitions, by their type and what they define.
    SXT_ARRAY(uint64_t) definitions;
    struct sxt_interner strings;
    struct sxt_map kinds, sequences; // By region; and by communicator and process.
    struct sxt_pairer *messages;
    sxt_ns now;
    struct sxt_text key;
};

static void otf2_pass_cleanup(struct otf2_pass *self)
{
    sxt_probes_deinit(&self->probes);
    sxt_map_deinit(&self->places);
    free(self->definitions.items);
    sxt_interner_deinit(&self->strings);
    sxt_map_deinit(&self->kinds);
    sxt_map_deinit(&self->sequences);
    sxt_pairer_destroy(self->messages);
    sxt_text_deinit(&self->key);
}

// UINT64_MAX if it is not defined.
static uint64_t look_up(const struct otf2_pass *self, int type, uint64_t id)
{
    uint32_t place = sxt_map_get(&self->places, sxt_mix_key(sxt_hash_u64((uint64_t)type), id));
    return place < self->definitions.count ? self->definitions.items[place] : UINT64_MAX;
}

static const char *name_of(const struct otf2_pass *self, int type, uint64_t id)
{
    uint64_t string = look_up(self, STRING, look_up(self, type, id));
    return string < self->strings.strings.count ? self->strings.strings.items[string].data : NULL;
}

static uint64_t location_of(const struct otf2_pass *self, uint64_t communicator, uint64_t rank)
{
    return look_up(self, MEMBER, look_up(self, COMMUNICATOR, communicator) << 32 | (uint32_t)rank);
}

// Any thread of a process may communicate for it.
static uint64_t process_of(const struct otf2_pass *self, uint64_t location)
{
    uint64_t process = look_up(self, LOCATION, location);
    return process == UINT64_MAX ? location : process;
}

static struct sxt_error *define(struct otf2_pass *self, const struct sxt_probe *probe,
                                const struct sxt_event *event, const uint64_t *fields)
{
    int type = probe->spec->kind;
    uint64_t id = type == MEMBER ? fields[0] << 32 | (uint32_t)fields[1] : fields[0],
             value = fields[type == MEMBER ? 2 : 1];
    if (self->definitions.count == MAX_DEFINITIONS)
        return sxt_too_many("definitions of OTF2", MAX_DEFINITIONS, "Record fewer ranks or communicators.");
    if (type == STRING) {
        struct sxt_value text;
        uint32_t number;
        if (!sxt_accessor_read(probe->fields[1], event, &self->probes.env.scratch, &text) ||
            text.kind != SXT_STRING)
            return NULL;
        SXT_TRY(
            sxt_intern(&self->strings, (struct sxt_str){text.s.data, sxt_span_text_length(text.s)}, &number));
        value = number;
    }
    SXT_TRY(sxt_map_put(&self->places, sxt_mix_key(sxt_hash_u64((uint64_t)type), id),
                        (uint32_t)self->definitions.count));
    return SXT_PUSH(&self->definitions, value);
}

static struct sxt_error *enter(struct otf2_pass *self, struct sxt_nest_mark mark, uint64_t region)
{
    uint32_t number = sxt_map_get(&self->kinds, region);
    if (SXT_UNLIKELY(number == SXT_NONE)) {
        struct sxt_span_kind kind = {name_of(self, REGION, region), SXT_SPAN_CALL, .label = SXT_NO_LABEL};
        if (!kind.name)
            kind.name = SXT_TRY_ALLOC(sxt_arena_printf(&self->probes.env.scratch, "region %" PRIu64, region));
        SXT_TRY(sxt_catalog_add_kind(&self->nest->catalog, &kind, NULL, &number));
        SXT_TRY(sxt_map_put(&self->kinds, region, number));
    }
    return sxt_nest_begin(self->nest, mark, number, true, (struct sxt_str){0});
}

// Gives the thread's innermost span these fields.
static struct sxt_error *amend(struct otf2_pass *self, uint32_t thread, const char *const *names,
                               const struct sxt_value *values)
{
    const struct sxt_indexed_span *call = sxt_nest_innermost(self->nest, thread);
    if (!call)
        return NULL;
    struct sxt_span_kind kind;
    uint8_t room[SXT_MAX_PACKED_VALUES], *out = room;
    uint32_t number;
    sxt_catalog_kind(&self->nest->catalog, call->kind, &kind, &(struct sxt_code_place){0});
    for (kind.field_count = 0; kind.field_count < SXT_MPI_FIELDS; kind.field_count++) {
        kind.fields[kind.field_count] = names[kind.field_count];
        out = sxt_put_span_value(out, values[kind.field_count]);
    }
    SXT_TRY(sxt_catalog_add_kind(&self->nest->catalog, &kind, NULL, &number));
    return sxt_nest_amend(self->nest, thread, number, (struct sxt_str){(char *)room, (size_t)(out - room)});
}

// All members make a communicator's collective calls in the same order.
static struct sxt_error *take_collective(struct otf2_pass *self, uint32_t thread, const uint64_t *fields)
{
    uint64_t process = process_of(self, fields[0]), key = fields[1] << 32 | (uint32_t)process;
    uint64_t root = location_of(self, fields[1], fields[2]), operation = fields[3] < 32 ? 1U << fields[3] : 0;
    uint32_t sequence = sxt_map_get(&self->sequences, key) + 1;
    SXT_TRY(sxt_map_put(&self->sequences, key, sequence % SXT_NONE));
    bool waits_for_root = root != UINT64_MAX && (operation & FROM_ROOT ||
                                                 (operation & TO_ROOT && process_of(self, root) != process));
    // After a loss, the counts of the ranks may differ.
    bool counted = !sxt_gaps_touch(self->nest->gaps, self->trace->host->index, SXT_NS_MIN, self->now);
    return amend(self, thread, (const char *[]){"communicator", "sequence", "root"},
                 (struct sxt_value[]){sxt_uint(fields[1]), counted ? sxt_uint(sequence) : sxt_null(),
                                      waits_for_root ? sxt_uint(root) : sxt_null()});
}

// The tag of the receiving end is its thread.
static struct sxt_error *take_message(void *context, const struct sxt_pair *pair)
{
    struct otf2_pass *self = context;
    const struct sxt_indexed_span *call = sxt_nest_innermost(self->nest, pair->to->tag);
    if (!call || pair->doubtful || pair->from->time > pair->to->time)
        return NULL;
    struct sxt_value key[4], known[SXT_MPI_FIELDS];
    sxt_ns after = sxt_ns_sub(pair->from->time, call->start);
    sxt_key_values(pair->key, SXT_COUNT(key), key);
    sxt_get_span_values(call->values, SXT_MPI_FIELDS, known);
    if (known[SXT_MPI_SENT_AFTER].kind == SXT_INT && known[SXT_MPI_SENT_AFTER].i > after)
        return NULL;
    return amend(self, pair->to->tag, (const char *[]){"sender", "tag", "sent_after"},
                 (struct sxt_value[]){sxt_int(pair->from->tid), key[3], sxt_int(after)});
}

// Messages with the same ends, communicator and tag do not overtake each other.
static struct sxt_error *take_end(struct otf2_pass *self, struct sxt_nest_mark mark, bool is_to,
                                  const uint64_t *fields)
{
    struct sxt_value key[] = {[2] = sxt_uint(fields[1]), sxt_uint(fields[3])};
    key[is_to] = sxt_uint(process_of(self, fields[0]));
    key[!is_to] = sxt_uint(process_of(self, location_of(self, fields[1], fields[2])));
    struct sxt_keyed_end end = {.end = {mark.time, (int64_t)fields[0], .host = self->trace->host->index,
                                        .tag = mark.thread, .is_to = is_to}};
    SXT_TRY(sxt_key_init(&end.key, key, SXT_COUNT(key), &self->key));
    return sxt_pairer_add(self->messages, &end, 1);
}

static struct sxt_error *take_event(void *context, const struct sxt_probe *probe,
                                    const struct sxt_event *event)
{
    struct otf2_pass *self = context;
    int type = probe->spec->kind;
    uint64_t fields[4];
    for (size_t i = 0; i < SXT_COUNT(fields); i++)
        fields[i] = sxt_probe_integer(probe->fields[i], event, UINT64_MAX);
    if (type < ENTER)
        return define(self, probe, event, fields);
    if (event->time == SXT_NO_TIME)
        return NULL;
    struct sxt_nest_mark mark = {self->now = event->time, .address = fields[1] + 1};
    size_t known = self->nest->catalog.threads.count;
    SXT_TRY(sxt_nest_add_thread(self->nest, event->packet->host, (int64_t)fields[0],
                                OF_OTF2 + self->trace->index, &mark.thread));
    if (mark.thread == known)
        SXT_TRY(
            sxt_catalog_name_thread(&self->nest->catalog, mark.thread,
                                    sxt_string(name_of(self, PROCESS, look_up(self, LOCATION, fields[0])))));
    mark.key = sxt_mix_key(OF_OTF2, mark.thread);
    return type == ENTER        ? enter(self, mark, fields[1])
           : type == LEAVE      ? sxt_nest_return(self->nest, mark)
           : type == COLLECTIVE ? take_collective(self, mark.thread, fields)
                                : take_end(self, mark, type == RECEIVE, fields);
}

static struct sxt_error *read_events(struct otf2_pass *self, bool definitions)
{
    const struct sxt_set *set = self->probes.set;
    memset(self->probes.classes, 0, set->class_count);
    SXT_EACH_OF(cls, self->trace->classes, self->trace->class_count) {
        const struct sxt_probe_spec *spec = self->probes.by_class[(*cls)->index].spec;
        self->probes.classes[(*cls)->index] = spec && (spec->kind < ENTER) == definitions;
    }
    return sxt_probes_read(&self->probes, SXT_NS_MAX, take_event, self);
}

struct sxt_error *sxt_nest_otf2(struct sxt_nest *nest, const struct sxt_set *set,
                                const struct sxt_trace *trace)
{
    SXT_AUTO(otf2_pass) struct otf2_pass self = {nest, .trace = trace};
    SXT_TRY(sxt_probes_init(&self.probes, set, specs));
    SXT_TRY(sxt_pairer_create(
        (struct sxt_pairing_rules){SXT_FIFO, .early_ends = true, .never_full = true}, set->host_count,
        nest->gaps, (struct sxt_pair_sink){take_message, sxt_skip_unmatched, &self}, &self.messages));
    SXT_TRY(read_events(&self, true)); // They need not come before the first event.
    return read_events(&self, false);
}
