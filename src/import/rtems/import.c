#include "import/rtems/import.h"

#include "base/text.h"

enum { READ_SIZE = 1 << 18, FLUSH_NS = SXT_SECOND / 2 };

struct importer {
    const struct sxt_rtems_import *import;
    struct sxt_rtems_options options;
    struct sxt_rtems_converter *converter; // NULL until there are records.
    struct sxt_rtems_unwrapper unwrapper;
    struct sxt_text source;
    uint8_t header[SXT_RTEMS_HEADER_SIZE]; // Until there is a converter.
    size_t header_size;
    uint64_t offset;
    bool stopped;     // On request, so that a cut item or dump is to be expected.
    bool read_failed; // The error is the input's, not the output's.
};

static void importer_cleanup(struct importer *importer)
{
    sxt_rtems_unwrapper_deinit(&importer->unwrapper);
    sxt_rtems_converter_destroy(importer->converter);
    sxt_text_deinit(&importer->source);
}

static struct sxt_error *start(struct importer *importer)
{
    const struct sxt_rtems_import *import = importer->import;
    // The converter's offsets count plain bytes, and must not pass for the file's.
    struct sxt_rtems_wrapping wrapping = importer->unwrapper.wrapping;
    sxt_text_printf(&importer->source, "%s%s", import->input->name,
                    wrapping.log || wrapping.base64 || wrapping.zlib ? " (decoded)" : "");
    importer->options.source = SXT_TRY_STRING(&importer->source);
    if (!sxt_rtems_is_header(importer->header, sizeof(importer->header)))
        return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "RTEMS records do not start like this"),
                                   importer->options.source, 0);
    memcpy(importer->options.uuid, import->conversion->uuid, sizeof(importer->options.uuid));
    importer->options.monitor = import->conversion->remarks;
    SXT_TRY(import->conversion->create_folder(import->conversion, &importer->options.folder));
    SXT_TRY(sxt_rtems_converter_create(&importer->options, &importer->converter));
    return sxt_rtems_feed(importer->converter, importer->header, sizeof(importer->header));
}

static struct sxt_error *feed(void *context, const void *bytes, size_t size)
{
    struct importer *importer = context;
    size_t held = 0;
    if (!importer->converter) {
        held = SXT_MIN(size, sizeof(importer->header) - importer->header_size);
        memcpy(importer->header + importer->header_size, bytes, held);
        importer->header_size += held;
        if (importer->header_size == sizeof(importer->header))
            SXT_TRY(start(importer));
    }
    return held < size ? sxt_rtems_feed(importer->converter, (const uint8_t *)bytes + held, size - held)
                       : NULL;
}

static struct sxt_error *flaw(void *context, struct sxt_error *err)
{
    struct importer *importer = context;
    if (!importer->stopped)
        return importer->import->conversion->note_damage(importer->import->conversion, err);
    sxt_error_destroy(err);
    return NULL;
}

static struct sxt_error *restart(void *context)
{
    struct importer *importer = context;
    importer->header_size = 0;
    struct sxt_error *err = importer->converter ? sxt_rtems_restart(importer->converter) : NULL;
    return err && err->code == SXT_E_CORRUPT ? flaw(importer, err) : err;
}

static struct sxt_error *read_input(struct importer *importer, uint8_t *buffer)
{
    const struct sxt_rtems_input *input = importer->import->input;
    struct sxt_monitor *monitor = importer->import->conversion->monitor;
    uint64_t limit = importer->import->limit ? importer->import->limit : UINT64_MAX, flushed = 0;
    sxt_ns flush_at = 0;
    for (bool ended = false; !ended && !importer->stopped;) {
        size_t got, wanted = (size_t)SXT_MIN(limit - importer->offset, (uint64_t)READ_SIZE);
        struct sxt_error *err = sxt_rtems_input_read(input, buffer, wanted, &got, &ended);
        importer->read_failed = err;
        if (err)
            return sxt_error_at_offset(err, input->name, importer->offset);
        importer->offset += got;
        if (got)
            SXT_TRY(sxt_rtems_unwrap(&importer->unwrapper, buffer, got));
        SXT_AUTO(sxt_error) struct sxt_error *cancelled = sxt_progress_add(monitor, got);
        importer->stopped = cancelled || importer->offset == limit;
        if (input->live && importer->converter && flushed < importer->offset &&
            sxt_monotonic_now() >= flush_at) {
            SXT_TRY(sxt_rtems_flush(importer->converter));
            flushed = importer->offset;
            flush_at = sxt_monotonic_now() + FLUSH_NS;
        }
    }
    return NULL;
}

static bool blames_input(const struct sxt_error *err)
{
    return err->code == SXT_E_CORRUPT || err->code == SXT_E_UNSUPPORTED || err->code == SXT_E_LIMIT;
}

// Takes an error from closing down. Only the first complaint about the input's end says anything new.
static void keep_gravest(const struct importer *importer, struct sxt_error *later, struct sxt_error **err)
{
    bool expected = later && importer->stopped && (blames_input(later) || later->code == SXT_E_NOT_FOUND);
    if (!later || expected || (*err && (blames_input(later) || !blames_input(*err)))) {
        sxt_error_destroy(later);
        return;
    }
    sxt_error_destroy(*err);
    *err = later;
}

struct sxt_error *sxt_rtems_import(const struct sxt_rtems_import *import, struct sxt_rtems_counts *ret)
{
    SXT_AUTO_FREE uint8_t *buffer = SXT_TRY_ALLOC(malloc(READ_SIZE));
    struct sxt_monitor *monitor = import->conversion->monitor;
    const char *name = import->input->name;
    SXT_AUTO(importer) struct importer importer = {.import = import, .options = import->options};
    struct sxt_rtems_sink sink = {feed, restart, flaw, &importer};
    importer.unwrapper =
        (struct sxt_rtems_unwrapper){.name = name, .wrapping = import->wrapping, .sink = &sink};
    sxt_progress_start(monitor, "converting records", import->input->size);

    struct sxt_error *err = read_input(&importer, buffer);
    if (err && importer.read_failed && importer.converter)
        err->code = SXT_E_CORRUPT; // What came before a broken connection is a trace like any other.
    if (!err)
        keep_gravest(&importer, sxt_rtems_unwrap_end(&importer.unwrapper), &err);
    *ret = (struct sxt_rtems_counts){0};
    if (importer.converter) {
        keep_gravest(&importer, sxt_rtems_finish(importer.converter), &err);
        *ret = sxt_rtems_count(importer.converter);
    }
    if (err)
        return blames_input(err) && ret->events ? import->conversion->note_damage(import->conversion, err)
                                                : err;
    if (ret->items || (monitor && monitor->cancelled))
        return NULL;
    return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "the input ends before its first record item"), name,
                               importer.offset);
}
