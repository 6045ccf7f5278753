// Pairs for Perfetto. A begin and an end in one thread are a slice; any other pair is two instants and a
// flow. An event waits here, encoded, until it is known which it is.
#include "convert/tracks.h"
#include "match/infer.h"

enum { REMEMBERED_SLICES = 16 };

struct waiting {
    struct sxt_track_mark mark;
    struct sxt_text fields;
    bool wanted;
    uint32_t next_free;
};

// The latest slices of a thread that no other holds, by time.
struct slice_lane {
    struct sxt_span slices[REMEMBERED_SLICES];
    size_t count;
};

struct slice_pairing {
    struct sxt_tracks *tracks;
    struct sxt_matcher matcher;
    SXT_ARRAY(struct waiting) waiting; // By tag.
    uint32_t first_free;
    struct sxt_paged lanes; // By track.
};

static void slice_pairing_cleanup(struct slice_pairing *pairing)
{
    for (size_t i = 0; i < pairing->waiting.count; i++)
        sxt_text_deinit(&pairing->waiting.items[i].fields);
    free(pairing->waiting.items);
    sxt_paged_deinit(&pairing->lanes);
    sxt_matcher_deinit(&pairing->matcher);
}

static struct sxt_error *hold(void *context, const struct sxt_event *event, struct sxt_expr_env *env,
                              uint32_t *tag)
{
    struct slice_pairing *pairing = context;
    if (pairing->first_free == SXT_NONE) {
        pairing->first_free = (uint32_t)pairing->waiting.count;
        SXT_TRY(SXT_PUSH(&pairing->waiting, (struct waiting){.next_free = SXT_NONE}));
    }
    *tag = pairing->first_free;
    struct waiting *end = &pairing->waiting.items[*tag];
    pairing->first_free = end->next_free;
    end->fields.length = 0;
    SXT_TRY(sxt_tracks_want(pairing->tracks, event, env, &end->wanted));
    if (!end->wanted)
        return NULL;
    SXT_TRY(sxt_tracks_place(pairing->tracks, event, env, &end->mark));
    return sxt_tracks_fields(pairing->tracks, event, end->mark, &env->scratch, &end->fields);
}

static struct sxt_error *release(struct slice_pairing *pairing, const struct sxt_end *end,
                                 enum sxt_mark_type type)
{
    struct waiting *held = &pairing->waiting.items[end->tag];
    held->next_free = pairing->first_free;
    pairing->first_free = end->tag;
    if (!held->wanted)
        return NULL;
    if (type != SXT_SLICE_END)
        sxt_pb_text(&held->fields, EVENT_NAME,
                    sxt_str(pairing->matcher.set->classes[end->class_index]->name));
    if (type != SXT_INSTANT)
        SXT_TRY(sxt_tracks_descend(pairing->tracks, pairing->matcher.from.name, false, &held->mark));
    return sxt_tracks_mark(pairing->tracks, held->mark, type, &held->fields);
}

static struct sxt_error *put_unmatched(void *context, const struct sxt_key *key, const struct sxt_end *end)
{
    (void)key;
    return release(context, end, SXT_INSTANT);
}

// Slices come in the order of their ends. False if this one would cross another, which Perfetto cannot draw.
static bool nest(struct slice_lane *lane, struct sxt_span slice)
{
    size_t kept = lane->count;
    while (kept && lane->slices[kept - 1].begin >= slice.begin)
        kept--;
    if (kept && lane->slices[kept - 1].end > slice.begin)
        return false;
    if (kept == REMEMBERED_SLICES)
        memmove(lane->slices, lane->slices + 1, --kept * sizeof(slice));
    lane->slices[kept] = slice;
    lane->count = kept + 1;
    return true;
}

static struct sxt_error *put_pair(void *context, const struct sxt_pair *pair)
{
    struct slice_pairing *pairing = context;
    struct waiting *from = &pairing->waiting.items[pair->from->tag],
                   *to = &pairing->waiting.items[pair->to->tag];
    bool joined = from->wanted && to->wanted && !pair->doubtful;
    if (joined && from->mark.track == to->mark.track && !pairing->matcher.rules.early_ends) {
        SXT_TRY(sxt_paged_extend(&pairing->lanes, (size_t)from->mark.track + 1));
        if (nest(SXT_PAGED_AT(&pairing->lanes, struct slice_lane, from->mark.track),
                 (struct sxt_span){from->mark.time, to->mark.time})) {
            SXT_TRY(release(pairing, pair->from, SXT_SLICE_BEGIN));
            return release(pairing, pair->to, SXT_SLICE_END);
        }
    }
    if (joined) {
        sxt_pb_fixed64(&from->fields, EVENT_FLOW, ++pairing->tracks->flows);
        sxt_pb_fixed64(&to->fields, EVENT_LAST_OF_FLOW, pairing->tracks->flows);
    }
    SXT_TRY(release(pairing, pair->from, SXT_INSTANT));
    return release(pairing, pair->to, SXT_INSTANT);
}

// A trace need not have any pairs.
static struct sxt_error *unless_absent(struct sxt_error *err)
{
    if (!err || err->code != SXT_E_NOT_FOUND)
        return err;
    sxt_error_destroy(err);
    return NULL;
}

// An event is written once, so the first question that wants its class has it.
static struct sxt_error *ask(struct sxt_tracks *tracks, const struct sxt_question *question, bool *taken)
{
    const struct sxt_set *set = tracks->query->set;
    SXT_AUTO(slice_pairing)
    struct slice_pairing pairing = {
        .tracks = tracks, .first_free = SXT_NONE, .lanes = SXT_PAGED(&tracks->pager, struct slice_lane)};
    struct sxt_error *err = sxt_matcher_init(&pairing.matcher, set, question);
    if (err || pairing.matcher.periodic)
        return unless_absent(err);
    if (SXT_ANY(i, set->class_count, taken[i] && pairing.matcher.classes[i]))
        return NULL;
    for (size_t i = 0; i < set->class_count; i++)
        taken[i] |= pairing.matcher.classes[i];
    return sxt_match(&pairing.matcher,
                     &(struct sxt_match_sink){.pairs = {put_pair, put_unmatched, &pairing}, .tag = hold});
}

struct sxt_error *sxt_tracks_add_pairs(struct sxt_tracks *tracks, bool *taken)
{
    static const char *const calls[][2] = {{"syscall_entry_*", "syscall_exit_*"},
                                           {"compat_syscall_entry_*", "compat_syscall_exit_*"},
                                           {"raw_syscalls:sys_enter", "raw_syscalls:sys_exit"},
                                           {"syscalls:sys_enter_*", "syscalls:sys_exit_*"},
                                           {"sys_enter", "sys_exit"},
                                           {"sys_enter_*", "sys_exit_*"}};
    for (size_t i = 0; i < SXT_COUNT(calls); i++)
        SXT_TRY(ask(tracks, &(struct sxt_question){.from = calls[i][0], .to = calls[i][1], .key = "$tid"},
                    taken));
    SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
    SXT_TRY(unless_absent(sxt_candidates_init(&candidates, tracks->query->set, &(struct sxt_question){0})));
    if (candidates.list.count && !candidates.list.items[0].kernel)
        SXT_TRY(unless_absent(sxt_candidates_verify(&candidates, tracks->query->set)));
    SXT_EACH(candidate, &candidates.list) {
        if (!candidate->kernel && candidate->pairs && !candidate->untied)
            SXT_TRY(ask(tracks, &candidate->question, taken));
    }
    return NULL;
}
