#include "import/import.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/permissions.h"
#include "import/rtems/import.h"

// Changes whenever records would convert differently.
#define CACHE_KIND "records2"

// What the converter said, for later runs to say too: a severity and a terminated text, again and again.
#define REMARKS "%s/.remarks"
enum { LARGEST_REMARKS = 1 << 20 };

struct conversion {
    struct sxt_cache_key key;
    unsigned flags;
    struct sxt_cache_entry *entry;
    struct sxt_damage_log *log;
    struct sxt_monitor *monitor;
    struct sxt_text remarks;
    bool flawed;
};

static void conversion_cleanup(struct conversion *conversion)
{
    sxt_text_deinit(&conversion->remarks);
}

static void hear(void *context, enum sxt_severity severity, const char *text)
{
    struct conversion *conversion = context;
    sxt_text_char(&conversion->remarks, (char)severity);
    sxt_text_append(&conversion->remarks, text, strlen(text) + 1);
}

static bool save_remarks(const struct conversion *conversion)
{
    const struct sxt_text *remarks = &conversion->remarks;
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, REMARKS, conversion->entry->path);
    SXT_AUTO(sxt_fd) int fd = open(sxt_text_string(&path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_write_all(fd, path.data, remarks->data, remarks->length);
    return fd >= 0 && !err && !remarks->failed && remarks->length <= LARGEST_REMARKS;
}

static struct sxt_error *load_remarks(struct conversion *conversion)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, REMARKS, conversion->entry->path);
    if (access(sxt_text_string(&path), F_OK) != 0) // The seal covers only files that hold something.
        return sxt_text_error(&path);
    return sxt_read_file(path.data, LARGEST_REMARKS, &conversion->remarks);
}

static void say_remarks(struct conversion *conversion, const char *path)
{
    const char *remarks = sxt_text_string(&conversion->remarks);
    for (size_t at = 0; !conversion->remarks.failed && at < conversion->remarks.length;
         at += strlen(remarks + at + 1) + 2)
        sxt_say(conversion->monitor, remarks[at] ? SXT_WARNING : SXT_NOTE, "%s: %s", path, remarks + at + 1);
}

static struct sxt_error *create_entry(void *context, struct sxt_rtems_options *options)
{
    struct conversion *conversion = context;
    SXT_TRY(sxt_cache_create(CACHE_KIND, conversion->key, conversion->flags, conversion->entry));
    options->folder = conversion->entry->path;
    options->withheld = SXT_PRIVATE;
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
    conversion->remarks.length = 0;
    struct sxt_monitor listener = {.message = hear, .context = conversion};
    struct sxt_rtems_import import = {.input = &input,
                                      .options = {.monitor = &listener},
                                      .monitor = conversion->monitor,
                                      .prepare = create_entry,
                                      .flaw = note_flaw,
                                      .context = conversion};
    struct sxt_rtems_counts counts;
    struct sxt_error *err = sxt_rtems_import(&import, &counts);
    err = err ? err : sxt_progress_add(conversion->monitor, 0);
    if (err)
        sxt_cache_discard(conversion->entry);
    else if (!conversion->flawed && save_remarks(conversion) && sxt_cache_seal(conversion->entry))
        sxt_cache_commit(conversion->entry);
    return err;
}

struct sxt_error *sxt_convert_records(const char *path, struct sxt_damage_log *log,
                                      struct sxt_monitor *monitor, struct sxt_cache_entry *ret)
{
    SXT_AUTO(conversion)
    struct conversion conversion = {.flags = SXT_CACHE_FOLDER, .entry = ret, .log = log, .monitor = monitor};
    SXT_TRY(sxt_cache_key_add_file(&conversion.key, path));
    SXT_TRY(sxt_cache_find_sealed(CACHE_KIND, conversion.key, ret));
    struct sxt_error *err = ret->path ? load_remarks(&conversion) : convert(&conversion, path);
    if (err && err->code == SXT_E_IO && !ret->path) {
        sxt_error_destroy(err);
        conversion.flags |= SXT_CACHE_ELSEWHERE;
        err = convert(&conversion, path);
    }
    say_remarks(&conversion, path);
    if (!err || err->code != SXT_E_NOT_FOUND || conversion.flawed)
        return err;
    sxt_error_destroy(err);
    return NULL;
}
