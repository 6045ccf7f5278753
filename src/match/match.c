// Turns events into keys and ends for a pairer.
#include "match/match.h"

#include "match/route.h"
#include "trace/cursor.h"
#include "trace/scan.h"
#include "trace/team_share.h"

// An integer field that is a single load, as in its accessor. A zeroed one reads as 0.
struct load {
    uint64_t mask, sign;
    uint32_t offset;
};

// How one class gives the key of one side.
struct key_reader {
    const struct sxt_expr_list *key; // NULL if the class is not of this side.
    bool direct;                     // The key is these integer fields, each a single load.
    struct load fields[SXT_KEY_INTEGERS];
};

enum { SPARE_LOADS = 6 };

struct class_reader {
    struct key_reader sides[2]; // The start's, then the end's.
    bool is_to, is_both;
    struct load tid; // If it has a mask.
    bool no_tid;
    bool spare_is_direct; // The spare fields are these loads.
    uint8_t spare_count;
    // Its events are one end each, and loads give all of it. The key's are then copied here.
    bool plain;
    struct load key[SXT_KEY_INTEGERS];
    struct load spare[SPARE_LOADS];
    uint64_t spare_constants[SPARE_LOADS]; // In place of a load, such as the process that owns a buffer.
};

struct run {
    const struct sxt_matcher *matcher;
    const struct sxt_match_sink *sink;
    struct class_reader *readers; // By class index. Each is planned when its first event comes.
    struct sxt_gaps gaps;
    struct sxt_pairer *pairer;
    struct sxt_expr_env env, context_env; // The second is for threads, as few are ever shown.
    struct sxt_text key_bytes;
    struct sxt_keyed_end batch[SXT_PAIRER_BATCH];
    size_t batched;
    bool travels; // Ends go through the router, and are batched where they arrive.
    struct sxt_router router;
};

static void run_cleanup(struct run *run)
{
    free(run->readers);
    sxt_router_deinit(&run->router);
    sxt_pairer_destroy(run->pairer);
    sxt_gaps_deinit(&run->gaps);
    sxt_expr_env_deinit(&run->env);
    sxt_expr_env_deinit(&run->context_env);
    sxt_text_deinit(&run->key_bytes);
}

static struct load single_load(const struct sxt_expr_env *env, const struct sxt_expr *expr,
                               const struct sxt_event_class *cls)
{
    const struct sxt_accessor *accessor = sxt_expr_accessor_in(expr, cls, env);
    return accessor && accessor->access == SXT_ACCESS_INTEGER && sxt_field_is_integer(accessor->field)
               ? (struct load){accessor->mask, accessor->sign, accessor->offset}
               : (struct load){0};
}

SXT_ALWAYS_INLINE uint64_t read_integer(const struct load *load, const struct sxt_event *event)
{
    uint64_t bits = sxt_load_le64(event->data + (event->body + 7) / 8 + load->offset) & load->mask;
    return (bits ^ load->sign) - load->sign;
}

SXT_ALWAYS_INLINE void read_key(const struct load *fields, const struct sxt_event *event, struct sxt_key *key)
{
    uint32_t shape = 0;
#pragma GCC unroll 2
    for (size_t i = 0; i < SXT_KEY_INTEGERS; i++) {
        uint64_t bits = read_integer(&fields[i], event);
        shape |= (uint32_t)((bits & fields[i].sign) != 0) << i;
        key->integers[i] = bits;
    }
    key->shape = shape;
}

static struct key_reader plan_key(const struct run *run, const struct sxt_match_side *side,
                                  const struct sxt_event_class *cls)
{
    if (!side->classes[cls->index])
        return (struct key_reader){0};
    struct key_reader reader = {.key = &side->key, .direct = side->key.count <= SXT_KEY_INTEGERS};
    for (size_t i = 0; reader.direct && i < side->key.count; i++) {
        reader.fields[i] = single_load(&run->env, side->key.items[i], cls);
        reader.direct = reader.fields[i].mask;
    }
    return reader;
}

static struct class_reader plan_class(const struct run *run, const struct sxt_event_class *cls)
{
    const struct sxt_matcher *matcher = run->matcher;
    struct class_reader reader = {
        .sides = {plan_key(run, &matcher->from, cls), plan_key(run, &matcher->to, cls)},
        .is_to = matcher->to.classes[cls->index],
        .is_both = matcher->to.classes[cls->index] && matcher->from.classes[cls->index],
        .tid = single_load(&run->context_env, matcher->tid, cls),
        .no_tid = sxt_expr_is_absent(matcher->tid, cls, &run->context_env)};
    reader.spare_is_direct = matcher->spare.count <= SPARE_LOADS;
    for (size_t i = 0; reader.spare_is_direct && i < matcher->spare.count; i++) {
        reader.spare[reader.spare_count++] = single_load(&run->context_env, matcher->spare.items[i], cls);
        const struct sxt_value *value = sxt_expr_constant_in(matcher->spare.items[i], cls, &run->context_env);
        bool is_constant = value && (value->kind == SXT_INT || value->kind == SXT_UINT);
        reader.spare_constants[i] = is_constant ? value->u : 0;
        reader.spare_is_direct = reader.spare[i].mask || is_constant;
    }
    const struct key_reader *side = &reader.sides[reader.is_to];
    reader.plain = side->direct && reader.spare_is_direct && !reader.is_both &&
                   (reader.no_tid || reader.tid.mask) && !run->sink->tag && !run->travels;
    memcpy(reader.key, side->fields, sizeof(reader.key));
    return reader;
}

static struct sxt_error *flush(struct run *run)
{
    size_t count = run->batched;
    run->batched = 0;
    return sxt_pairer_add(run->pairer, run->batch, count);
}

// `next` is the batch's first free place.
SXT_ALWAYS_INLINE struct sxt_error *keep_end(struct run *run, const struct sxt_keyed_end *next, bool complete)
{
    if (!complete)
        return run->sink->pairs.unmatched(run->sink->pairs.context, &next->key, &next->end);
    // A packed key cannot wait, as the next one reuses its bytes.
    return ++run->batched == SXT_PAIRER_BATCH || next->key.shape == SXT_KEY_PACKED ? flush(run) : NULL;
}

static struct sxt_error *receive_end(void *context, const struct sxt_keyed_end *end, bool complete)
{
    struct run *run = context;
    run->batch[run->batched] = *end;
    return keep_end(run, &run->batch[run->batched], complete);
}

SXT_ALWAYS_INLINE struct sxt_error *pass_on(struct run *run, const struct sxt_event *event,
                                            const struct sxt_keyed_end *next, bool complete)
{
    return SXT_UNLIKELY(run->travels)
               ? sxt_router_send(&run->router, event->packet->stream_index, next, complete)
               : keep_end(run, next, complete);
}

static SXT_NOINLINE struct sxt_error *evaluate_key(struct run *run, const struct sxt_expr_list *list,
                                                   const struct sxt_event *event, struct sxt_keyed_end *next)
{
    struct sxt_value values[SXT_MAX_KEYS];
    values[0] = sxt_null(); // GCC cannot see that an empty key reads none.
    bool complete = true;
    for (size_t i = 0; i < list->count; i++) {
        values[i] = sxt_expr_eval(list->items[i], event, &run->env);
        complete &= values[i].kind != SXT_NULL;
    }
    SXT_TRY(sxt_key_init(&next->key, values, list->count, &run->key_bytes));
    return pass_on(run, event, next, complete);
}

SXT_ALWAYS_INLINE struct sxt_error *add_end(struct run *run, const struct key_reader *reader,
                                            const struct sxt_event *event, struct sxt_end end, uint32_t spare)
{
    struct sxt_keyed_end *next = &run->batch[run->batched];
    next->spare = spare;
    next->end = end;
    if (SXT_UNLIKELY(!reader->direct))
        return evaluate_key(run, reader->key, event, next);
    read_key(reader->fields, event, &next->key);
    return pass_on(run, event, next, true);
}

SXT_ALWAYS_INLINE int64_t read_tid(struct run *run, const struct class_reader *reader,
                                   const struct sxt_event *event)
{
    if (reader->no_tid)
        return SXT_NO_TID;
    if (reader->tid.mask)
        return (int64_t)read_integer(&reader->tid, event);
    struct sxt_value tid = sxt_expr_eval(run->matcher->tid, event, &run->context_env);
    sxt_arena_reset(&run->context_env.scratch);
    return tid.kind == SXT_INT || tid.kind == SXT_UINT ? tid.i : SXT_NO_TID;
}

SXT_ALWAYS_INLINE uint32_t mix_spare(uint32_t hash, uint64_t value)
{
    return (uint32_t)((value + hash) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

SXT_ALWAYS_INLINE uint32_t load_spare(const struct class_reader *reader, const struct sxt_event *event)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < reader->spare_count; i++)
        hash = mix_spare(hash, read_integer(&reader->spare[i], event) + reader->spare_constants[i]);
    return hash;
}

static uint32_t evaluate_spare(struct run *run, const struct sxt_event *event)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < run->matcher->spare.count; i++) {
        // What the context has spares the kernel trace's history.
        struct sxt_value value = sxt_expr_eval(run->matcher->spare.items[i], event, &run->context_env);
        if (value.kind == SXT_NULL)
            value = sxt_expr_eval(run->matcher->spare.items[i], event, &run->env);
        bool is_text = value.kind == SXT_STRING;
        hash = mix_spare(hash, is_text ? sxt_hash_bytes(value.s.data, value.s.length, 0) : value.u);
    }
    sxt_arena_reset(&run->context_env.scratch);
    return hash;
}

// Member by member: an end that is built and then copied stalls the processor.
SXT_ALWAYS_INLINE void fill_end(struct sxt_end *end, const struct sxt_event *event, bool is_to, int64_t tid,
                                uint32_t tag)
{
    end->time = event->time;
    end->tid = tid;
    end->class_index = event->cls->index;
    end->host = event->packet->host;
    end->tag = tag;
    end->cpu = (int16_t)sxt_event_cpu(event);
    end->is_to = is_to;
    end->fate = 0;
}

static struct sxt_error *add_event(struct run *run, const struct sxt_event *event)
{
    struct class_reader *reader = &run->readers[event->cls->index];
    if (SXT_UNLIKELY(!reader->sides[0].key && !reader->sides[1].key))
        *reader = plan_class(run, event->cls);
    uint32_t tag = 0;
    if (run->sink->tag)
        SXT_TRY(run->sink->tag(run->sink->pairs.context, event, &run->env, &tag));
    struct sxt_end end;
    fill_end(&end, event, reader->is_to, read_tid(run, reader, event), tag);
    uint32_t spare = reader->spare_is_direct ? load_spare(reader, event) : evaluate_spare(run, event);
    SXT_TRY(add_end(run, &reader->sides[end.is_to], event, end, spare));
    // An event of both sides ends one pair, then starts the next.
    if (SXT_UNLIKELY(reader->is_both)) {
        end.is_to = false;
        SXT_TRY(add_end(run, &reader->sides[0], event, end, spare));
    }
    sxt_arena_reset(&run->env.scratch);
    return NULL;
}

// Takes events while they are plain and there is room, and gives their number.
SXT_ALWAYS_INLINE size_t add_plain_run(struct run *run, const struct sxt_event *const *events, size_t count,
                                       bool has_spare)
{
    struct sxt_keyed_end *restrict next = &run->batch[run->batched];
    const struct class_reader *readers = run->readers;
    size_t taken = 0, most = SXT_MIN(count, SXT_PAIRER_BATCH - run->batched);
    for (; taken < most; taken++, next++) {
        const struct sxt_event *event = events[taken];
        const struct class_reader *reader = &readers[event->cls->index];
        if (SXT_UNLIKELY(!reader->plain))
            break;
        read_key(reader->key, event, &next->key);
        int64_t tid = reader->no_tid ? SXT_NO_TID : (int64_t)read_integer(&reader->tid, event);
        fill_end(&next->end, event, reader->is_to, tid, 0);
        if (has_spare) // Else it stays zero.
            next->spare = load_spare(reader, event);
    }
    run->batched += taken;
    return taken;
}

SXT_NOINLINE static size_t add_plain_events(struct run *run, const struct sxt_event *const *events,
                                            size_t count)
{
    return run->matcher->spare.count ? add_plain_run(run, events, count, true)
                                     : add_plain_run(run, events, count, false);
}

static struct sxt_error *add_events(struct run *run, const struct sxt_event *const *events, size_t count)
{
    for (size_t i = 0; i < count;) {
        if (!run->readers[events[i]->cls->index].plain) {
            SXT_TRY(add_event(run, events[i++]));
            continue;
        }
        i += add_plain_events(run, events + i, count - i);
        if (run->batched == SXT_PAIRER_BATCH)
            SXT_TRY(flush(run));
    }
    return NULL;
}

// Only a team looks for `steps_back`, and only if that matters.
static struct sxt_error *pair_events(const struct sxt_matcher *matcher, const struct sxt_selection *selection,
                                     const struct sxt_match_sink *sink, bool *steps_back)
{
    const struct sxt_set *set = matcher->set;
    SXT_AUTO(run) struct run run = {.matcher = matcher, .sink = sink, .context_env.context_only = true};
    run.router = (struct sxt_router){.sink = sink, .take = receive_end, .context = &run};
    // Where ends need not travel, each peer pairs those of its own hosts.
    run.travels = set->team && (sink->at_leader || (set->team->size > 1 && !matcher->rules.within_host));
    if (run.travels)
        SXT_TRY(sxt_router_init(&run.router, set->team));
    run.readers = SXT_TRY_ALLOC(calloc(set->class_count, sizeof(*run.readers)));
    SXT_TRY(sxt_gaps_init(&run.gaps, set, matcher->classes, SXT_ALL_TIME));
    if (sink->begin)
        SXT_TRY(sink->begin(sink->pairs.context));
    SXT_TRY(sxt_pairer_create(matcher->rules, set->host_count, &run.gaps, sink->pairs, &run.pairer));

    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    SXT_TRY(sxt_cursor_create(set, selection, &cursor));
    struct sxt_batch batch;
    sxt_ns latest = SXT_NS_MIN;
    do {
        SXT_TRY(sxt_cursor_read(cursor, &batch));
        *steps_back |= set->team && matcher->rules.early_ends && sxt_batch_steps_back(&batch, &latest);
        SXT_TRY(add_events(&run, batch.events, batch.count));
    } while (batch.count);
    if (run.travels)
        SXT_TRY(sxt_router_finish(&run.router));
    SXT_TRY(flush(&run));
    if (sink->before_open)
        SXT_TRY(sink->before_open(sink->pairs.context));
    SXT_TRY(sxt_pairer_finish(run.pairer));
    if (!sink->tally)
        return NULL;
    *sink->tally = *sxt_pairer_tally(run.pairer);
    return sxt_pairing_tally_join(sink->tally, set->team);
}

static struct sxt_error *ignore_events(void *context, unsigned worker, const struct sxt_event *events,
                                       size_t count)
{
    (void)context, (void)worker, (void)events, (void)count;
    return NULL;
}

// Where time steps back, what a pairer has given up depends on its other keys. Then only one that has them
// all gives the answer of one process.
struct sxt_error *sxt_match(const struct sxt_matcher *matcher, const struct sxt_match_sink *sink)
{
    const struct sxt_set *set = matcher->set;
    struct sxt_selection selection = SXT_EVERYTHING;
    selection.classes = matcher->classes;
    struct sxt_match_sink last = *sink;
    bool steps_back = false;
    SXT_TRY(sxt_share_damage(set));
    if (sink->restart) {
        size_t known = sxt_damage_count(set->damage);
        SXT_TRY(pair_events(matcher, &selection, sink, &steps_back));
        SXT_TRY(sxt_share_damage(set));
        SXT_TRY(sxt_team_any(set->team, &steps_back));
        if (sxt_damage_count(set->damage) == known && !steps_back)
            return NULL;
        sink->restart(sink->pairs.context);
        last.at_leader |= steps_back;
    } else {
        SXT_TRY(sink->damage_is_known ? NULL : sxt_scan(set, &selection, ignore_events, NULL));
        SXT_TRY(sxt_share_damage(set));
        last.at_leader = true;
    }
    return pair_events(matcher, &selection, &last, &steps_back);
}
