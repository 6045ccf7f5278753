#include "ctf/damage.h"

#include "base/hash.h"
#include "base/lock.h"
#include "base/map.h"

struct alias {
    const char *folder, *shown;
};

struct sxt_damage_log {
    SXT_ARRAY(struct alias) aliases;
    pthread_mutex_t lock; // Guards the rest.
    SXT_ARRAY(struct sxt_damage) places;
    struct sxt_map seen; // By a hash of file and offset.
    SXT_ARRAY(struct sxt_damage) oddities;
    struct sxt_map oddity_of_kind; // By the trace's address plus the kind.
};

struct sxt_error *sxt_damage_log_create(struct sxt_damage_log **ret)
{
    *ret = SXT_TRY_ALLOC(calloc(1, sizeof(**ret)));
    pthread_mutex_init(&(*ret)->lock, NULL);
    return NULL;
}

void sxt_damage_log_destroy(struct sxt_damage_log *log)
{
    if (!log)
        return;
    for (size_t i = 0; i < log->places.count; i++)
        sxt_error_destroy(log->places.items[i].error);
    free(log->places.items);
    sxt_oddity_report(log, NULL);
    free(log->aliases.items);
    sxt_map_deinit(&log->seen);
    pthread_mutex_destroy(&log->lock);
    free(log);
}

struct sxt_error *sxt_damage_alias(struct sxt_damage_log *log, const char *folder, const char *shown)
{
    return SXT_PUSH(&log->aliases, (struct alias){folder, shown});
}

void sxt_damage_show_path(const struct sxt_damage_log *log, const char *path, struct sxt_text *out)
{
    SXT_EACH(alias, &log->aliases) {
        if (strncmp(path, alias->folder, strlen(alias->folder)) == 0) {
            sxt_text_add(out, alias->shown);
            path += strlen(alias->folder);
            break;
        }
    }
    sxt_text_add(out, path);
}

struct sxt_error *sxt_damage_rename(const struct sxt_damage_log *log, struct sxt_error *err)
{
    if (!err->file || !log->aliases.count)
        return err;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_damage_show_path(log, err->file, &text);
    char *shown = text.failed ? NULL : strdup(sxt_text_string(&text));
    if (shown) {
        free(err->file);
        err->file = shown;
    }
    return err;
}

// The outermost error that names a file.
static const struct sxt_error *place_of(const struct sxt_error *err)
{
    while (!err->file && err->cause)
        err = err->cause;
    return err;
}

static const char *name_of(const struct sxt_error *place)
{
    return place->file ? place->file : place->message;
}

static struct sxt_error *add_once(struct sxt_damage_log *log, struct sxt_damage *damage)
{
    const struct sxt_error *place = place_of(damage->error);
    uint64_t key = sxt_hash_bytes(name_of(place), strlen(name_of(place)), place->offset);
    if (sxt_map_get(&log->seen, key) != SXT_NONE)
        return NULL;
    SXT_TRY(sxt_map_put(&log->seen, key, 0));
    SXT_TRY(SXT_PUSH(&log->places, *damage));
    damage->error = NULL;
    return NULL;
}

struct sxt_error *sxt_damage_note(struct sxt_damage_log *log, struct sxt_damage damage)
{
    sxt_damage_rename(log, damage.error);
    return sxt_damage_adopt(log, damage);
}

struct sxt_error *sxt_damage_adopt(struct sxt_damage_log *log, struct sxt_damage damage)
{
    if (damage.error->code == SXT_E_NO_MEMORY || damage.error->code == SXT_E_CANCELLED)
        return damage.error;
    pthread_mutex_lock(&log->lock);
    struct sxt_error *err = add_once(log, &damage);
    pthread_mutex_unlock(&log->lock);
    sxt_error_destroy(damage.error);
    return err;
}

size_t sxt_damage_count(struct sxt_damage_log *log)
{
    SXT_LOCK(&log->lock);
    return log->places.count;
}

struct sxt_error *sxt_damage_visit(struct sxt_damage_log *log, const struct sxt_stream *stream,
                                   struct sxt_error *(*visit)(void *context, const struct sxt_damage *damage),
                                   void *context)
{
    SXT_LOCK(&log->lock);
    SXT_EACH(place, &log->places)
        SXT_TRY(place->stream == stream ? visit(context, place) : NULL);
    return NULL;
}

bool sxt_damage_met_in_events(struct sxt_damage_log *log, const struct sxt_trace_class *trace)
{
    bool met = false;
    SXT_LOCK(&log->lock);
    for (size_t i = 0; i < log->places.count && !met; i++)
        met = log->places.items[i].trace == trace && log->places.items[i].stream;
    return met;
}

static int compare_places(const void *left, const void *right)
{
    const struct sxt_error *a = place_of(((const struct sxt_damage *)left)->error);
    const struct sxt_error *b = place_of(((const struct sxt_damage *)right)->error);
    return strcmp(name_of(a), name_of(b)) ?: SXT_COMPARE(a->offset, b->offset);
}

struct sxt_error *sxt_damage_list(struct sxt_damage_log *log, struct sxt_damage_list *ret)
{
    SXT_LOCK(&log->lock);
    size_t count = log->places.count, size = count * sizeof(struct sxt_damage);
    struct sxt_damage *items = count ? memcpy(SXT_TRY_ALLOC(malloc(size)), log->places.items, size) : NULL;
    sxt_sort(items, count, sizeof(*items), compare_places);
    *ret = (struct sxt_damage_list){items, count};
    return NULL;
}

static struct sxt_error *keep_first(struct sxt_damage_log *log, uint64_t key, struct sxt_damage *oddity)
{
    uint32_t at = sxt_map_get(&log->oddity_of_kind, key);
    if (at == SXT_NONE) {
        SXT_TRY(SXT_PUSH(&log->oddities, *oddity));
        oddity->error = NULL;
        return sxt_map_put(&log->oddity_of_kind, key, (uint32_t)log->oddities.count - 1);
    }
    struct sxt_damage earlier = log->oddities.items[at];
    if (compare_places(oddity, &earlier) < 0) {
        log->oddities.items[at] = *oddity;
        *oddity = earlier;
    }
    return NULL;
}

struct sxt_error *sxt_oddity_note(struct sxt_damage_log *log, const struct sxt_trace_class *trace,
                                  enum sxt_oddity kind, struct sxt_error *what)
{
    if (what->code == SXT_E_NO_MEMORY)
        return what;
    struct sxt_damage oddity = {.error = sxt_damage_rename(log, what)};
    pthread_mutex_lock(&log->lock);
    struct sxt_error *err = keep_first(log, (uintptr_t)trace + kind, &oddity);
    pthread_mutex_unlock(&log->lock);
    sxt_error_destroy(oddity.error);
    return err;
}

void sxt_oddity_report(struct sxt_damage_log *log, struct sxt_monitor *monitor)
{
    pthread_mutex_lock(&log->lock);
    SXT_AUTO_FREE struct sxt_damage_list taken = {log->oddities.items, log->oddities.count};
    memset(&log->oddities, 0, sizeof(log->oddities));
    sxt_map_deinit(&log->oddity_of_kind);
    pthread_mutex_unlock(&log->lock);
    SXT_SORT(&taken, compare_places);
    for (size_t i = 0; i < taken.count; i++)
        sxt_say_error(monitor, SXT_WARNING, taken.items[i].error);
}
