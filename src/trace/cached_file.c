#include "trace/cached_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "trace/team_share.h"

static bool met_damage(const struct sxt_set *set, const struct sxt_host *host)
{
    for (size_t i = 0; i < set->trace_count; i++) {
        if ((!host || set->traces[i].host == host) &&
            sxt_damage_met_in_events(set->damage, set->traces[i].cls))
            return true;
    }
    return false;
}

static bool could_not_write(const struct sxt_error *err, const char *path)
{
    for (; err; err = err->cause) {
        if (err->code == SXT_E_IO && err->file && strcmp(err->file, path) == 0)
            return true;
    }
    return false;
}

static struct sxt_error *build(const struct sxt_file_recipe *recipe, struct sxt_cache_key key,
                               struct sxt_cache_entry *entry)
{
    for (unsigned flags = 0;; flags = SXT_CACHE_ELSEWHERE) {
        SXT_TRY(sxt_cache_create(recipe->kind, key, flags, entry));
        struct sxt_error *err = recipe->build(recipe->context, entry->fd, entry->path);
        if (!could_not_write(err, entry->path))
            return err;
        if (!entry->final_path)
            return sxt_error_hint(err, "set SEXTANT_CACHE to a folder that has room");
        sxt_error_destroy(err);
        sxt_cache_discard(entry);
    }
}

static struct sxt_error *find(const struct sxt_file_recipe *recipe, struct sxt_cache_key key,
                              struct sxt_cached_file *cached)
{
    SXT_TRY(sxt_cache_find(recipe->kind, key, &cached->entry));
    if (!cached->entry.path)
        return NULL;
    struct sxt_error *err = recipe->open(recipe->context, cached->entry.fd, cached->entry.path);
    if (!err || err->code == SXT_E_NO_MEMORY)
        return err;
    sxt_error_destroy(err);
    sxt_cached_file_discard(cached);
    sxt_cached_file_deinit(cached);
    return NULL;
}

struct sxt_error *sxt_cached_file_open(const struct sxt_set *set, const struct sxt_host *host,
                                       const struct sxt_file_recipe *recipe, struct sxt_cached_file *ret)
{
    struct sxt_cache_key key = recipe->key;
    sxt_cache_key_add(&key, SXT_VERSION, sizeof(SXT_VERSION));
    sxt_cache_key_add(&key, &recipe->version, sizeof(recipe->version));
    for (size_t i = 0; i < set->host_count; i++)
        if (!host || host == &set->hosts[i])
            SXT_TRY(sxt_host_key(set, &set->hosts[i], &key));

    SXT_AUTO(sxt_cached_file) struct sxt_cached_file cached = {0};
    struct sxt_team *team = host ? NULL : set->team;
    if (sxt_team_leads(team))
        SXT_TRY(find(recipe, key, &cached));
    bool found = cached.entry.path;
    SXT_TRY(sxt_team_any(team, &found));
    if (!found && recipe->gather)
        SXT_TRY(recipe->gather(recipe->context));
    if (!found && team)
        SXT_TRY(sxt_share_damage(set));
    if (!found && sxt_team_leads(team)) {
        cached.built = true;
        SXT_TRY(build(recipe, key, &cached.entry));
        if (!met_damage(set, host))
            sxt_cache_commit(&cached.entry);
        SXT_TRY(recipe->open(recipe->context, cached.entry.fd, cached.entry.path));
    }
    *ret = cached;
    cached = (struct sxt_cached_file){0};
    return NULL;
}

// Its file is the bytes, and then their hash.
struct table {
    struct sxt_table_recipe recipe;
    struct sxt_text *bytes;
};

static struct sxt_error *fill_table(void *context)
{
    struct table *table = context;
    table->bytes->length = 0;
    SXT_TRY(table->recipe.fill(table->recipe.context, table->bytes));
    SXT_PUT(table->bytes, uint64_t, sxt_hash_bytes(sxt_text_string(table->bytes), table->bytes->length, 0));
    return sxt_text_error(table->bytes);
}

static struct sxt_error *write_table(void *context, int fd, const char *path)
{
    const struct sxt_text *bytes = ((struct table *)context)->bytes;
    return sxt_write_all(fd, path, bytes->data, bytes->length);
}

static struct sxt_error *read_table(void *context, int fd, const char *path)
{
    struct sxt_text *bytes = ((struct table *)context)->bytes;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return sxt_fail_errno(path, "read");
    bytes->length = 0;
    size_t got;
    char *room = sxt_text_reserve(bytes, (size_t)status.st_size);
    SXT_TRY(room ? sxt_read_at(fd, path, room, (size_t)status.st_size, 0, &got) : sxt_no_memory());
    bytes->length = got - SXT_MIN(got, sizeof(uint64_t));
    struct sxt_str checksum = {room + bytes->length, got - bytes->length};
    if (SXT_GET(&checksum, uint64_t) != sxt_hash_bytes(room, bytes->length, 0))
        return sxt_fail(SXT_E_CORRUPT, "%s does not match its checksum", path);
    return NULL;
}

struct sxt_error *sxt_cached_table_read(const struct sxt_set *set, const struct sxt_host *host,
                                        struct sxt_table_recipe recipe, struct sxt_text *ret)
{
    SXT_AUTO(sxt_cached_file) struct sxt_cached_file file = {0};
    struct sxt_file_recipe whole = {recipe.kind, recipe.version, recipe.key, &(struct table){recipe, ret},
                                    fill_table,  write_table,    read_table};
    SXT_TRY(sxt_cached_file_open(set, host, &whole, &file));
    return host ? NULL : sxt_team_broadcast(set->team, ret);
}

void sxt_cached_file_discard(struct sxt_cached_file *cached)
{
    // Another process may have put a sound file under that name already.
    const struct sxt_cache_entry *entry = &cached->entry;
    struct stat ours, named;
    if (entry->path && fstat(entry->fd, &ours) == 0 && lstat(entry->path, &named) == 0 &&
        ours.st_ino == named.st_ino)
        unlink(entry->path);
}

struct sxt_error *sxt_fail_damaged_cache(struct sxt_error *damage)
{
    return sxt_error_hint(sxt_error_wrap(damage, "the answer is incomplete: a file in the cache was damaged"),
                          "it has been discarded; run the command again");
}

void sxt_cached_file_deinit(struct sxt_cached_file *cached)
{
    sxt_cache_entry_deinit(&cached->entry);
}
