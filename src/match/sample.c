#include "match/sample.h"

#include <ctype.h>

#include "base/shuffle.h"
#include "match/verbs.h"
#include "trace/cursor.h"

enum {
    SAMPLED_EVENTS = 100000,
    ROWS_PER_SIDE = 4096,
    MAX_FIELDS = SXT_SAMPLE_FIELDS,
    MAX_FIELDS_IN_KEY = 4,
    THREAD = MAX_FIELDS,
    CPU,
    PROCESS, // This and the next only ever join a key that has broken.
    HOST,
    COLUMNS,
    TALLIES = 4 * ROWS_PER_SIDE,
    TRIAL_BITS = 16,
    ABSENT = 0, // In place of a hash.
};

_Static_assert(1U << THREAD == SXT_KEY_THREAD && 1U << PROCESS == SXT_KEY_PROCESS, "see sample.h");

struct row {
    sxt_ns time;
    uint32_t host, stream;
    bool is_to;
    uint64_t hashes[COLUMNS];
};

// What a trial knows of one value of the key.
struct key_tally {
    uint64_t hash; // Its low bits are the number of the trial.
    sxt_ns last_time;
    uint16_t seen[2], open[2];
};

// A place that an earlier trial used is free, so the table is never cleared.
struct tallies {
    uint16_t trial;   // There are fewer than a thousand.
    unsigned varying; // The columns that have more than one value.
    struct key_tally places[TALLIES];
};

struct sxt_sample {
    const struct sxt_matcher *matcher;
    const char *names[COLUMNS];
    struct sxt_expr *columns[COLUMNS];
    unsigned used, field_count; // A mask of the columns, and how many are fields.
    SXT_ARRAY(struct row) rows;
    size_t counts[2], read[2]; // Of each side: rows taken, and rows that this peer has made.
    bool stopped_early;        // Before the end of the trace.
    struct sxt_text packed;
};

struct key_trial {
    unsigned key;
    unsigned pairs;
    unsigned clear;  // Pairs that had no rival for their start.
    unsigned unique; // Pairs whose key is never used again.
    unsigned values; // Of the key, among the starts.
    sxt_ns total;
};

static bool is_identifier(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return *name && !isdigit((unsigned char)*name);
}

static bool all_have_field(const struct sxt_matcher *matcher, const char *name)
{
    for (size_t i = 0; i < matcher->set->class_count; i++) {
        if (!matcher->classes[i])
            continue;
        const struct sxt_field_class *field = sxt_child_find(matcher->set->classes[i]->payload, name);
        if (!field || !(sxt_field_is_integer(field) || field->kind == SXT_FIELD_STRING))
            return false;
    }
    return true;
}

static struct sxt_error *add_column(struct sxt_sample *sample, unsigned column, const char *name)
{
    sample->names[column] = name;
    sample->used |= 1U << column;
    return sxt_expr_create(sample->matcher->set, sample->matcher->classes, name, &sample->columns[column]);
}

// Without a `vpid`, the container is the nearest thing to a process.
static struct sxt_error *add_process(struct sxt_sample *sample)
{
    SXT_TRY(add_column(sample, PROCESS, "$pid"));
    const struct sxt_field_class *context = sample->matcher->from.first->stream->common_context;
    if (!context || !sxt_child_find(context, "pid_ns") || sxt_child_find(context, "vpid") ||
        sxt_child_find(context, "pid"))
        return NULL;
    sxt_expr_destroy(SXT_TAKE(sample->columns[PROCESS]));
    return add_column(sample, PROCESS, "pid_ns");
}

// Fields that are named like identifiers go first, and so win ties.
static struct sxt_error *add_columns(struct sxt_sample *sample)
{
    const struct sxt_field_class *payload = sample->matcher->from.first->payload;
    for (int pass = 0; payload && pass < 2; pass++) {
        for (size_t i = 0; i < payload->child_count && sample->field_count < MAX_FIELDS; i++) {
            const char *name = payload->children[i].name;
            if (name && is_identifier(name) && all_have_field(sample->matcher, name) &&
                sxt_name_has_word(name, "id uuid key seq sequence number cookie tag handle") == !pass)
                SXT_TRY(add_column(sample, sample->field_count++, name));
        }
    }
    SXT_TRY(add_column(sample, THREAD, "$tid"));
    SXT_TRY(add_process(sample));
    if (sample->matcher->set->host_count > 1 && !sample->matcher->rules.within_host)
        SXT_TRY(add_column(sample, HOST, "$host"));
    return sample->matcher->kernel ? add_column(sample, CPU, "$cpu") : NULL;
}

struct sxt_error *sxt_sample_create(const struct sxt_matcher *matcher, struct sxt_sample **ret)
{
    struct sxt_sample *sample = SXT_TRY_ALLOC(calloc(1, sizeof(*sample)));
    sample->matcher = matcher;
    struct sxt_error *err = matcher->from.key.count ? NULL : add_columns(sample);
    if (err)
        sxt_sample_destroy(sample);
    else
        *ret = sample;
    return err;
}

void sxt_sample_destroy(struct sxt_sample *sample)
{
    if (!sample)
        return;
    for (size_t i = 0; i < COLUMNS; i++)
        sxt_expr_destroy(sample->columns[i]);
    free(sample->rows.items);
    sxt_text_deinit(&sample->packed);
    free(sample);
}

static uint64_t hash_values(struct sxt_sample *sample, struct sxt_expr *const *exprs, size_t count,
                            const struct sxt_event *event, struct sxt_expr_env *env)
{
    sample->packed.length = 0;
    for (size_t i = 0; i < count; i++) {
        // A context's thread tells threads apart well enough, and needs no history of the kernel trace.
        env->context_only = true;
        struct sxt_value value = sxt_expr_eval(exprs[i], event, env);
        env->context_only = false;
        if (value.kind == SXT_NULL && exprs != &sample->columns[PROCESS])
            value = sxt_expr_eval(exprs[i], event, env);
        if (value.kind == SXT_NULL)
            return ABSENT;
        if (count == 1 && (value.kind == SXT_UINT || value.kind == SXT_INT))
            return sxt_hash_u64(value.u + 1) | 1;
        sxt_key_pack(&sample->packed, value);
    }
    return sxt_hash_bytes(sample->packed.data, sample->packed.length, 0) | 1;
}

// An event's rows are read and packed, and then taken into the samples. In a team, the leader takes them.
struct filling {
    struct sxt_sample *const *samples;
    size_t count;
    size_t unread, untaken; // Samples that are not full, as far as each step knows.
    size_t events_taken;
    struct sxt_expr_env env;
    struct sxt_text rows;
    struct sxt_shuffle shuffle;
};

static void filling_cleanup(struct filling *filling)
{
    sxt_expr_env_deinit(&filling->env);
    sxt_text_deinit(&filling->rows);
    sxt_shuffle_deinit(&filling->shuffle);
}

static struct sxt_error *read_rows(struct filling *filling, size_t number, const struct sxt_event *event)
{
    struct sxt_sample *sample = filling->samples[number];
    for (int is_to = 1; is_to >= 0; is_to--) {
        const struct sxt_match_side *side = is_to ? &sample->matcher->to : &sample->matcher->from;
        if (!side->classes[event->cls->index] || sample->read[is_to] == ROWS_PER_SIDE)
            continue;
        struct row row = {event->time, event->packet->host, event->packet->stream_index, is_to, {0}};
        if (side->key.count)
            row.hashes[0] = hash_values(sample, side->key.items, side->key.count, event, &filling->env);
        for (unsigned left = sample->used; left; left &= left - 1) {
            unsigned i = (unsigned)__builtin_ctz(left);
            row.hashes[i] = hash_values(sample, &sample->columns[i], 1, event, &filling->env);
        }
        SXT_PUT(&filling->rows, size_t, number);
        SXT_PUT(&filling->rows, struct row, row);
        filling->unread -= ++sample->read[is_to] + sample->read[!is_to] == 2 * ROWS_PER_SIDE;
    }
    return sxt_text_error(&sample->packed);
}

static struct sxt_error *take_rows(void *context, struct sxt_str rows)
{
    struct filling *filling = context;
    while (rows.length) {
        struct sxt_sample *sample = filling->samples[SXT_GET(&rows, size_t)];
        struct row row = SXT_GET(&rows, struct row);
        if (sample->counts[row.is_to] == ROWS_PER_SIDE)
            continue;
        SXT_TRY(SXT_PUSH(&sample->rows, row));
        sample->counts[row.is_to]++;
        filling->untaken -= sample->rows.count == 2 * ROWS_PER_SIDE;
    }
    filling->shuffle.enough = ++filling->events_taken == SAMPLED_EVENTS || !filling->untaken;
    return NULL;
}

static struct sxt_error *read_event(struct filling *filling, const struct sxt_event *event)
{
    filling->rows.length = 0;
    for (size_t i = 0; i < filling->count; i++)
        if (filling->samples[i]->matcher->classes[event->cls->index])
            SXT_TRY(read_rows(filling, i, event));
    sxt_arena_reset(&filling->env.scratch);
    return sxt_text_error(&filling->rows);
}

struct sxt_error *sxt_samples_fill(const struct sxt_set *set, struct sxt_sample *const *samples, size_t count)
{
    SXT_AUTO_FREE bool *classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(*classes)));
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < set->class_count; c++)
            classes[c] |= samples[i]->matcher->classes[c];
    SXT_AUTO(filling) struct filling filling = {samples, count, .unread = count, .untaken = count};
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    if (set->team)
        SXT_TRY(sxt_shuffle_init(&filling.shuffle, set->team, take_rows, &filling));
    SXT_TRY(
        sxt_cursor_create(set, &(struct sxt_selection){.span = SXT_ALL_TIME, .classes = classes}, &cursor));
    struct sxt_batch batch = {0};
    // Counting events, not batches, keeps the result the same for any --jobs.
    for (size_t seen = 0, at = 0; filling.unread && !filling.shuffle.closed && seen < SAMPLED_EVENTS;
         seen++, at++) {
        if (at == batch.count) {
            at = 0;
            SXT_TRY(sxt_cursor_read(cursor, &batch));
            if (!batch.count)
                break;
        }
        const struct sxt_event *event = batch.events[at];
        SXT_TRY(read_event(&filling, event));
        struct sxt_turn turn = {event->time, event->packet->stream_index};
        SXT_TRY(set->team ? sxt_shuffle_put(&filling.shuffle, SXT_LEADER, turn, sxt_packed(&filling.rows))
                          : take_rows(&filling, sxt_packed(&filling.rows)));
    }
    SXT_TRY(set->team ? sxt_shuffle_finish(&filling.shuffle) : NULL);
    for (size_t i = 0; i < count; i++)
        samples[i]->stopped_early = filling.events_taken >= SAMPLED_EVENTS;
    return NULL;
}

static struct key_tally *find_tally(const struct sxt_sample *sample, struct tallies *tallies,
                                    const struct row *row, unsigned key)
{
    uint64_t hash = sample->matcher->rules.within_host ? row->host : 0;
    for (; key; key &= key - 1) {
        uint64_t part = row->hashes[__builtin_ctz(key)];
        if (part == ABSENT)
            return NULL;
        hash = sxt_hash_u64(hash + part);
    }
    size_t at = hash % TALLIES;
    for (hash = hash << TRIAL_BITS | tallies->trial;; at = (at + 1) % TALLIES) {
        struct key_tally *tally = &tallies->places[at];
        if (tally->hash == hash)
            return tally;
        if ((uint16_t)tally->hash != tallies->trial) {
            *tally = (struct key_tally){.hash = hash};
            return tally;
        }
    }
}

static bool is_unique(const struct key_tally *tally)
{
    return tally->seen[0] == 1 && tally->seen[1] == 1 && !tally->open[0];
}

static struct key_trial try_key(const struct sxt_sample *sample, struct tallies *tallies, unsigned key)
{
    struct key_trial trial = {.key = key};
    tallies->trial++;
    SXT_EACH(row, &sample->rows) {
        struct key_tally *tally = find_tally(sample, tallies, row, key);
        if (!tally)
            continue;
        trial.unique -= is_unique(tally);
        trial.values += !tally->seen[row->is_to]++ && !row->is_to;
        if (tally->open[!row->is_to]) {
            trial.pairs++;
            trial.clear += --tally->open[!row->is_to] == 0;
            trial.total = sxt_ns_add(trial.total, sxt_ns_sub(row->time, tally->last_time));
        } else if (!row->is_to || sample->matcher->rules.early_ends) {
            tally->open[row->is_to]++;
        }
        tally->last_time = row->time;
        trial.unique += is_unique(tally);
    }
    return trial;
}

// The edges of a sample cut a few pairs, so counts are compared with some slack.
static bool nearly(unsigned count, unsigned whole)
{
    return count && count * 20 >= whole * 19;
}

// A key that is never reused is safer than one that merely was never open twice.
static bool is_better(struct key_trial a, struct key_trial b)
{
    bool a_identifies = nearly(a.unique, b.clear) && nearly(a.unique, a.pairs);
    bool b_identifies = nearly(b.unique, a.clear) && nearly(b.unique, b.pairs);
    return a_identifies || b_identifies ? a.unique > b.unique : a.clear > b.clear;
}

static unsigned varying_columns(const struct sxt_sample *sample)
{
    unsigned columns = 0;
    for (unsigned column = 0; column < COLUMNS; column++)
        for (size_t i = 1; sample->columns[column] && !(columns >> column) && i < sample->rows.count; i++)
            columns |= (unsigned)(sample->rows.items[i].hashes[column] != sample->rows.items->hashes[column])
                       << column;
    return columns;
}

// What the key gives with one more column. One that never changes needs no trial.
static struct key_trial try_with(const struct sxt_sample *sample, struct tallies *tallies,
                                 struct key_trial known, unsigned column)
{
    known.key |= 1U << column;
    if (!sample->rows.count || tallies->varying >> column & 1)
        return try_key(sample, tallies, known.key);
    return sample->rows.items->hashes[column] == ABSENT ? (struct key_trial){.key = known.key} : known;
}

// The smallest set of fields that no larger one improves on. A field that spoils pairs alone is in no set.
static struct key_trial best_fields(const struct sxt_sample *sample, struct tallies *tallies)
{
    struct key_trial best = {0};
    unsigned usable = tallies->varying & SXT_KEY_FIELDS;
    if (!usable)
        usable = (1U << sample->field_count) - 1;
    for (int size = 1; size <= MAX_FIELDS_IN_KEY; size++) {
        for (unsigned key = 1; key <= usable; key++) {
            if (key & ~usable || __builtin_popcount(key) != size)
                continue;
            struct key_trial trial = try_key(sample, tallies, key);
            if (!trial.pairs && size == 1)
                usable &= ~key;
            if (is_better(trial, best))
                best = trial;
        }
        if (best.unique == best.pairs && nearly(best.pairs, SXT_MIN(sample->counts[0], sample->counts[1])))
            break;
    }
    return best;
}

// Spans nest on their thread or CPU. One field beside it tells what each span was, and keeps a missing end
// from shifting the spans around it.
static struct key_trial add_one_field(const struct sxt_sample *sample, struct tallies *tallies,
                                      struct key_trial place)
{
    for (unsigned fields = tallies->varying & SXT_KEY_FIELDS; fields; fields &= fields - 1) {
        struct key_trial trial = try_key(sample, tallies, place.key | (fields & -fields));
        if (trial.pairs * 100 >= place.pairs * 99)
            return trial;
    }
    return place;
}

static struct key_trial best_key(const struct sxt_sample *sample, struct tallies *tallies)
{
    const struct sxt_matcher *matcher = sample->matcher;
    if (matcher->periodic)
        return try_key(sample, tallies, 0);
    struct key_trial fields = best_fields(sample, tallies);
    struct key_trial place = try_key(sample, tallies, 1U << THREAD);
    unsigned possible = SXT_MIN(sample->counts[0], sample->counts[1]);
    if (!place.pairs && matcher->kernel) {
        place = try_key(sample, tallies, 1U << CPU);
        if (place.clear < place.pairs)
            place.pairs = 0;
    }
    bool identified = fields.pairs && fields.unique == fields.pairs && nearly(fields.pairs, place.pairs);
    if (!identified && !matcher->rules.early_ends && nearly(place.pairs, fields.pairs) &&
        place.pairs * 2 > possible)
        return add_one_field(sample, tallies, place);
    if (fields.pairs)
        return fields;
    return nearly(place.pairs, possible) ? place : try_key(sample, tallies, 0);
}

static bool is_one_flow(const struct sxt_sample *sample)
{
    const struct row *rows = sample->rows.items;
    return !SXT_ANY(i, sample->rows.count,
                    rows[i].hashes[THREAD] != ABSENT || rows[i].stream != rows->stream);
}

// A sample whose starts were nearly all still open rules nothing out: its ends may be those of later ones.
static unsigned spare_columns(const struct sxt_sample *sample, struct tallies *tallies,
                              struct key_trial chosen, bool cut)
{
    unsigned spare = 0;
    bool undecided =
        cut && !(chosen.key & SXT_KEY_FIELDS) && (!chosen.key || chosen.clear * 20 < chosen.pairs);
    for (unsigned column = 0; column < COLUMNS; column++) {
        unsigned bit = 1U << column;
        if (!sample->columns[column] || chosen.key & bit || (column == PROCESS && chosen.key & 1U << THREAD))
            continue;
        if ((undecided && column < MAX_FIELDS) ||
            nearly(try_with(sample, tallies, chosen, column).pairs, chosen.pairs))
            spare |= bit;
    }
    return spare;
}

static void find_owner(const struct sxt_sample *sample, struct tallies *tallies, struct sxt_key_guess *guess)
{
    const struct sxt_matcher *matcher = sample->matcher;
    if (matcher->kernel || !matcher->rules.partners || !matcher->rules.within_host || !sample->rows.count ||
        sample->rows.items->hashes[PROCESS] == ABSENT)
        return;
    guess->owner = SXT_KEY_PROCESS;
    unsigned fields = guess->key & SXT_KEY_FIELDS;
    guess->global_ids =
        fields && tallies->varying & SXT_KEY_PROCESS &&
        try_key(sample, tallies, SXT_KEY_PROCESS).values > 1 &&
        try_key(sample, tallies, fields).values == try_key(sample, tallies, fields | SXT_KEY_PROCESS).values;
}

static struct sxt_key_guess make_guess(const struct sxt_sample *sample, struct tallies *tallies,
                                       sxt_ns open_until)
{
    tallies->varying = varying_columns(sample);
    struct key_trial trial =
        sample->matcher->from.key.count ? try_key(sample, tallies, 1) : best_key(sample, tallies);
    bool full = SXT_MAX(sample->counts[0], sample->counts[1]) == ROWS_PER_SIDE;
    struct sxt_key_guess guess = {.key = trial.key,
                                  .contested = trial.clear < trial.pairs,
                                  .one_flow = is_one_flow(sample),
                                  .cut = full || sample->stopped_early,
                                  .crowded_out = !full && sample->stopped_early,
                                  .pairs = trial.pairs,
                                  .total = trial.total,
                                  .span = SXT_EMPTY_SPAN};
    guess.constant = SXT_KEY_FIELDS & ~tallies->varying;
    guess.spare = spare_columns(sample, tallies, trial, guess.cut);
    if (sample->rows.count)
        guess.span =
            (struct sxt_span){sample->rows.items[0].time, sample->rows.items[sample->rows.count - 1].time};
    // With nothing to pair, a key only names the events.
    if (!trial.key && sample->field_count && !guess.cut && !SXT_MIN(sample->counts[0], sample->counts[1]))
        guess.key = 1;
    find_owner(sample, tallies, &guess);
    // With as many pairs as starts, none is open.
    if (open_until == SXT_NO_TIME || trial.pairs == sample->counts[0])
        return guess;
    try_key(sample, tallies, trial.key);
    SXT_EACH_OF(tally, tallies->places, TALLIES) {
        if (!tally->open[0] || (uint16_t)tally->hash != tallies->trial)
            continue;
        sxt_ns age = sxt_ns_sub(guess.cut ? guess.span.end : open_until, tally->last_time);
        guess.total = sxt_ns_clamp(guess.total + (sxt_i128)tally->open[0] * age);
    }
    return guess;
}

struct sxt_error *sxt_sample_guess_key(struct sxt_sample *sample, sxt_ns open_until,
                                       struct sxt_key_guess *ret)
{
    SXT_AUTO_FREE struct tallies *tallies = SXT_TRY_ALLOC(calloc(1, sizeof(*tallies)));
    struct sxt_team *team = sample->matcher->set->team;
    SXT_AUTO(sxt_text) struct sxt_text chosen = {0};
    if (sxt_team_leads(team))
        SXT_PUT(&chosen, struct sxt_key_guess, make_guess(sample, tallies, open_until));
    SXT_TRY(sxt_team_broadcast(team, &chosen));
    struct sxt_str packed = sxt_packed(&chosen);
    *ret = SXT_GET(&packed, struct sxt_key_guess);
    memcpy(ret->names, sample->names, sizeof(ret->names));
    return NULL;
}

struct sxt_error *sxt_key_guess_text(const struct sxt_key_guess *guess, unsigned columns,
                                     struct sxt_arena *arena, const char **ret)
{
    for (*ret = ""; columns && *ret; columns &= columns - 1)
        *ret =
            sxt_arena_printf(arena, "%s%s%s", *ret, **ret ? "," : "", guess->names[__builtin_ctz(columns)]);
    return *ret ? NULL : sxt_no_memory();
}
