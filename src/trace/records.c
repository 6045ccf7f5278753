#include "trace/records.h"

#include <string.h>

#include "rtems/import.h"

// Changes whenever records would convert differently.
#define CACHE_KIND "records1"

struct conversion {
    struct sxt_cache_key key;
    unsigned flags;
    struct sxt_cache_entry *entry;
    struct sxt_damage_log *log;
    struct sxt_monitor *monitor;
    bool flawed; // Something was said about it, which the next run must say too.
};

static struct sxt_error *create_entry(void *context, struct sxt_rtems_options *options)
{
    struct conversion *conversion = context;
    SXT_TRY(sxt_cache_create(CACHE_KIND, conversion->key, conversion->flags, conversion->entry));
    options->folder = conversion->entry->path;
    memcpy(options->uuid, conversion->key.words, sizeof(options->uuid)); // Each file is a host of its own.
    return NULL;
}

static struct sxt_error *note_flaw(void *context, struct sxt_error *err)
{
    struct conversion *conversion = context;
    conversion->flawed = true;
    return sxt_damage_note(conversion->log, (struct sxt_damage){.error = err, .span = SXT_EMPTY_SPAN});
}

static struct sxt_error *convert(struct conversion *conversion, const char *path)
{
    SXT_AUTO(sxt_rtems_input) struct sxt_rtems_input input = {0};
    SXT_TRY(sxt_rtems_input_open(strcmp(path, "-") == 0 ? "./-" : path, &input));
    struct sxt_rtems_import import = {.input = &input,
                                      .options = {.monitor = conversion->monitor},
                                      .prepare = create_entry,
                                      .flaw = note_flaw,
                                      .context = conversion};
    struct sxt_rtems_counts counts;
    struct sxt_error *err = sxt_rtems_import(&import, &counts);
    err = err ? err : sxt_progress_add(conversion->monitor, 0);
    if (err)
        sxt_cache_discard(conversion->entry);
    else if (!conversion->flawed && sxt_cache_seal(conversion->entry))
        sxt_cache_commit(conversion->entry);
    return err;
}

struct sxt_error *sxt_convert_records(const char *path, struct sxt_damage_log *log,
                                      struct sxt_monitor *monitor, struct sxt_cache_entry *ret)
{
    struct conversion conversion = {.flags = SXT_CACHE_FOLDER, .entry = ret, .log = log, .monitor = monitor};
    SXT_TRY(sxt_cache_key_add_file(&conversion.key, path));
    SXT_TRY(sxt_cache_find_sealed(CACHE_KIND, conversion.key, ret));
    if (ret->path)
        return NULL;
    struct sxt_error *err = convert(&conversion, path);
    if (err && err->code == SXT_E_IO) {
        sxt_error_destroy(err);
        conversion.flags |= SXT_CACHE_ELSEWHERE;
        err = convert(&conversion, path);
    }
    if (!err || err->code != SXT_E_NOT_FOUND || conversion.flawed)
        return err;
    sxt_error_destroy(err);
    return NULL;
}
