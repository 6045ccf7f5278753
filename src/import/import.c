#include "import/import.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "import/format.h"

// clang-format off
#define FORMATS(X) \
    X(trace_dat) \
    X(perf) \
    X(pcap) \
    X(ftrace_text) \
    X(rtems)
// clang-format on

#define DECLARE(name) extern const struct sxt_input_format sxt_##name##_format;
#define ENTRY(name) &sxt_##name##_format,

FORMATS(DECLARE)
static const struct sxt_input_format *const formats[] = {FORMATS(ENTRY)};

// What the converter said, for later runs to say too: a severity and a terminated text, again and again.
#define REMARKS "%s/.remarks"
enum { LARGEST_REMARKS = 1 << 20, HEAD_BYTES = 4096 };

struct cached_conversion {
    struct sxt_conversion base;
    char kind[32];
    struct sxt_cache_key key;
    unsigned flags;
    struct sxt_cache_entry *entry;
    struct sxt_damage_log *log;
    struct sxt_text remarks;
    bool flawed;
};

static void cached_conversion_cleanup(struct cached_conversion *conversion)
{
    sxt_text_deinit(&conversion->remarks);
}

static void hear(void *context, enum sxt_severity severity, const char *text)
{
    struct cached_conversion *conversion = context;
    sxt_text_char(&conversion->remarks, (char)severity);
    sxt_text_append(&conversion->remarks, text, strlen(text) + 1);
}

static bool save_remarks(const struct cached_conversion *conversion)
{
    const struct sxt_text *remarks = &conversion->remarks;
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, REMARKS, conversion->entry->path);
    SXT_AUTO(sxt_fd) int fd = open(sxt_text_string(&path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_write_all(fd, path.data, remarks->data, remarks->length);
    return fd >= 0 && !err && !remarks->failed && remarks->length <= LARGEST_REMARKS;
}

static struct sxt_error *load_remarks(struct cached_conversion *conversion)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, REMARKS, conversion->entry->path);
    if (access(sxt_text_string(&path), F_OK) != 0) // The seal covers only files that hold something.
        return sxt_text_error(&path);
    return sxt_read_file(path.data, LARGEST_REMARKS, &conversion->remarks);
}

static void say_remarks(struct cached_conversion *conversion, const char *path)
{
    const char *remarks = sxt_text_string(&conversion->remarks);
    for (size_t at = 0; !conversion->remarks.failed && at < conversion->remarks.length;
         at += strlen(remarks + at + 1) + 2)
        sxt_say(conversion->base.monitor, remarks[at] ? SXT_WARNING : SXT_NOTE, "%s: %s", path,
                remarks + at + 1);
}

static struct sxt_error *create_folder(struct sxt_conversion *base, const char **ret)
{
    struct cached_conversion *conversion = (struct cached_conversion *)base;
    SXT_TRY(sxt_cache_create(conversion->kind, conversion->key, conversion->flags, conversion->entry));
    *ret = conversion->entry->path;
    return NULL;
}

static struct sxt_error *note_damage(struct sxt_conversion *base, struct sxt_error *err)
{
    struct cached_conversion *conversion = (struct cached_conversion *)base;
    conversion->flawed = true;
    return sxt_damage_note(conversion->log, (struct sxt_damage){.error = err, .span = SXT_EMPTY_SPAN});
}

static struct sxt_error *convert(struct cached_conversion *conversion, const struct sxt_input_format *format)
{
    conversion->remarks.length = 0;
    struct sxt_error *err = format->convert(&conversion->base);
    err = err ? err : sxt_progress_add(conversion->base.monitor, 0);
    if (err)
        sxt_cache_discard(conversion->entry);
    else if (!conversion->flawed && save_remarks(conversion) && sxt_cache_seal(conversion->entry))
        sxt_cache_commit(conversion->entry);
    return err;
}

static struct sxt_error *import_as(const struct sxt_input_format *format, const char *path,
                                   struct sxt_damage_log *log, struct sxt_monitor *monitor,
                                   struct sxt_cache_entry *ret)
{
    SXT_AUTO(cached_conversion)
    struct cached_conversion conversion = {.flags = SXT_CACHE_FOLDER, .entry = ret, .log = log};
    struct sxt_monitor listener = {.message = hear, .context = &conversion};
    conversion.base = (struct sxt_conversion){path, {0}, monitor, &listener, create_folder, note_damage};
    snprintf(conversion.kind, sizeof(conversion.kind), "%s%u", format->name, format->version);
    SXT_TRY(sxt_cache_key_add_file(&conversion.key, path));
    SXT_TRY(format->add_companions ? format->add_companions(path, &conversion.key) : NULL);
    memcpy(conversion.base.uuid, conversion.key.words, sizeof(conversion.base.uuid));
    SXT_TRY(sxt_cache_find_sealed(conversion.kind, conversion.key, ret));
    struct sxt_error *err = ret->path ? load_remarks(&conversion) : convert(&conversion, format);
    if (err && err->code == SXT_E_IO && !ret->path) {
        sxt_error_destroy(err);
        conversion.flags |= SXT_CACHE_ELSEWHERE;
        err = convert(&conversion, format);
    }
    say_remarks(&conversion, path);
    if (!err || err->code != SXT_E_NOT_FOUND || conversion.flawed)
        return err;
    sxt_error_destroy(err);
    return NULL;
}

struct sxt_error *sxt_import_file(const char *path, struct sxt_damage_log *log, struct sxt_monitor *monitor,
                                  struct sxt_cache_entry *ret)
{
    char bytes[HEAD_BYTES];
    struct sxt_str head = {bytes, sxt_read_head(path, bytes, sizeof(bytes))};
    for (enum sxt_likelihood wanted = SXT_IS; wanted != SXT_IS_NOT; wanted--) {
        for (size_t i = 0; i < SXT_COUNT(formats) && !ret->path; i++)
            SXT_TRY(formats[i]->probe(head) == wanted ? import_as(formats[i], path, log, monitor, ret)
                                                      : NULL);
    }
    return NULL;
}

bool sxt_is_binary_recording(const char *path)
{
    char bytes[HEAD_BYTES];
    struct sxt_str head = {bytes, sxt_read_head(path, bytes, sizeof(bytes))};
    for (size_t i = 0; i < SXT_COUNT(formats); i++) {
        if (formats[i]->probe(head) == SXT_IS)
            return memchr(head.data, 0, head.length);
    }
    return false;
}

void sxt_list_formats(struct sxt_text *out)
{
    for (size_t i = 0; i < SXT_COUNT(formats); i++)
        sxt_text_printf(out, "%s%s",
                        !i                           ? ""
                        : i + 1 < SXT_COUNT(formats) ? ", "
                                                     : " or ",
                        formats[i]->contents);
}

const char *sxt_converted_streams(const struct sxt_trace_class *trace)
{
    for (size_t i = 0; i < SXT_COUNT(formats); i++) {
        if (formats[i]->made && formats[i]->made(trace))
            return formats[i]->streams;
    }
    return NULL;
}
