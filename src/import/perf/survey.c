#include "import/perf/survey.h"

#include <inttypes.h>
#include <zstd.h>

#include "base/file.h"
#include "import/perf/header.h"

// After damage, this many records in a row must make sense. The window holds them all.
enum { CONVINCING_RECORDS = 3, WINDOW_BYTES = 4 << 16 };
// A block ends when it is full; or, so that most need no sorting, where time steps back.
enum { FULL_BLOCK = 32 << 10, SMALL_BLOCK = 2 << 10 };

// A run of records: a file's, or all that is compressed in it, since a record may span two pieces of that.
struct record_run {
    uint8_t *window;
    size_t filled;
    uint64_t offset; // Of the window.
    uint64_t skip;   // Bytes to pass over before the next record.
    bool packed, damaged;
    struct sxt_perf_block block;
    uint64_t latest;
};

struct file_survey {
    struct sxt_perf_survey *survey;
    struct sxt_perf_recording *recording;
    const struct sxt_perf_file *file;
    struct record_run plain, unpacked;
    uint64_t piece; // The offset of the latest compressed record.
    ZSTD_DStream *zstd;
    bool zstd_failed;
};

static void file_survey_cleanup(struct file_survey *pass)
{
    free(pass->plain.window);
    free(pass->unpacked.window);
    ZSTD_freeDStream(pass->zstd);
}

void sxt_perf_survey_deinit(struct sxt_perf_survey *survey)
{
    sxt_spool_deinit(&survey->blocks);
    sxt_cache_entry_deinit(&survey->unpacked);
}

static struct sxt_error *end_block(struct file_survey *pass, struct record_run *run)
{
    run->block.number = pass->survey->blocks.count;
    SXT_TRY(run->block.size ? sxt_spool_add(&pass->survey->blocks, &run->block) : NULL);
    run->block.size = 0;
    return NULL;
}

SXT_ALWAYS_INLINE struct sxt_error *add_to_block(struct file_survey *pass, struct record_run *run,
                                                 uint64_t offset, uint16_t size, uint64_t time)
{
    struct sxt_perf_block *block = &run->block;
    if (SXT_UNLIKELY(block->size >= (time < run->latest ? SMALL_BLOCK : FULL_BLOCK)))
        SXT_TRY(end_block(pass, run));
    if (SXT_UNLIKELY(!block->size))
        *block = (struct sxt_perf_block){.earliest = time,
                                         .offset = offset,
                                         .file = (uint32_t)(pass->file - pass->recording->files.items),
                                         .breaks = pass->survey->breaks,
                                         .packed = run->packed ? pass->piece + 1 : 0};
    block->earliest = SXT_MIN(block->earliest, time);
    block->size += size;
    block->records++;
    run->latest = time;
    return NULL;
}

// Takes `err`, which says why the records break off at `offset` of the run.
static struct sxt_error *note_break(struct file_survey *pass, struct record_run *run, uint64_t offset,
                                    struct sxt_error *err)
{
    SXT_TRY(sxt_perf_complain(
        pass->recording, sxt_error_at_offset(err, pass->file->path, run->packed ? pass->piece : offset)));
    pass->survey->breaks++;
    run->damaged = true;
    return end_block(pass, run);
}

SXT_ALWAYS_INLINE bool has_sane_head(struct sxt_perf_record record)
{
    return record.type && record.type < SXT_PERF_RECORD_LIMIT && record.size >= SXT_PERF_HEAD_BYTES;
}

// A stricter test, for bytes that may be anything.
static bool is_likely(const struct sxt_perf_recording *recording, struct sxt_perf_record record)
{
    uint32_t attr;
    uint64_t time;
    if (record.type >= SXT_PERF_FIRST_OWN_RECORD)
        return !record.misc &&
               (record.type == SXT_PERF_COMPRESSED || record.type == SXT_PERF_COMPRESSED2 ||
                (record.type == SXT_PERF_FINISHED_ROUND && record.size == SXT_PERF_HEAD_BYTES));
    return record.type <= SXT_PERF_DEFERRED_CALLCHAIN && record.size % 8 == 0 &&
           record.size > SXT_PERF_HEAD_BYTES && sxt_perf_identify(recording, record, &attr, &time);
}

// Moves *at to where the records go on, or else as far as the window allows.
static void find_next_record(const struct sxt_perf_recording *recording, struct record_run *run, bool last,
                             size_t *at)
{
    for (; *at + SXT_PERF_HEAD_BYTES <= run->filled; ++*at) {
        size_t next = *at, found = 0;
        bool needs_more = false;
        while (found < CONVINCING_RECORDS && !(needs_more = next + SXT_PERF_HEAD_BYTES > run->filled)) {
            struct sxt_perf_record record = sxt_perf_record_at(recording, run->window + next);
            if (!has_sane_head(record) || (needs_more = record.size > run->filled - next) ||
                !is_likely(recording, record))
                break;
            next += record.size;
            found++;
        }
        run->damaged = found < CONVINCING_RECORDS && !(last && next == run->filled);
        if (!run->damaged || (needs_more && !last))
            return;
    }
}

static struct sxt_error *walk(struct file_survey *pass, struct record_run *run, bool last);

// All of a file's pieces are one stream, which perf flushes but never ends.
static struct sxt_error *unpack(struct file_survey *pass, struct sxt_perf_record record, uint64_t offset)
{
    struct sxt_perf_survey *survey = pass->survey;
    struct record_run *run = &pass->unpacked;
    ZSTD_inBuffer in = {record.bytes, record.size, SXT_PERF_HEAD_BYTES};
    if (record.type == SXT_PERF_COMPRESSED2 && record.size >= 16) { // It is padded, and so gives its size.
        uint64_t size = sxt_perf_u64(pass->recording, record.bytes + 8);
        in = (ZSTD_inBuffer){record.bytes + 16, SXT_MIN(size, record.size - 16U), 0};
    }
    if (!pass->zstd) {
        run->window = SXT_TRY_ALLOC(malloc(WINDOW_BYTES));
        pass->zstd = SXT_TRY_ALLOC(ZSTD_createDStream());
        if (!survey->unpacked.path)
            SXT_TRY(sxt_cache_create("spool", (struct sxt_cache_key){0}, 0, &survey->unpacked));
    }
    pass->piece = offset;
    for (bool more = !pass->zstd_failed; more;) {
        ZSTD_outBuffer out = {run->window + run->filled, WINDOW_BYTES - run->filled, 0};
        size_t result = ZSTD_decompressStream(pass->zstd, &out, &in);
        if (ZSTD_isError(result)) {
            pass->zstd_failed = true;
            return note_break(pass, run, 0,
                              sxt_fail(SXT_E_CORRUPT, "cannot decompress the rest of the records: %s",
                                       ZSTD_getErrorName(result)));
        }
        SXT_TRY(sxt_write_all(survey->unpacked.fd, survey->unpacked.path, out.dst, out.pos));
        survey->unpacked_bytes += out.pos;
        run->filled += out.pos;
        more = in.pos < in.size || out.pos == out.size;
        SXT_TRY(walk(pass, run, false));
    }
    return NULL;
}

static struct sxt_error *take_own_record(struct file_survey *pass, struct record_run *run,
                                         struct sxt_perf_record record, uint64_t offset)
{
    SXT_TRY(end_block(pass, run));
    if (run->packed) // perf compresses only what comes from the kernel.
        return NULL;
    if (record.type == SXT_PERF_COMPRESSED || record.type == SXT_PERF_COMPRESSED2)
        return unpack(pass, record, offset);
    return sxt_perf_complain(
        pass->recording, sxt_perf_read_own_record(pass->recording, record, pass->file, offset, &run->skip));
}

// Takes the window's whole records out of it. With `last`, no more bytes will come.
static struct sxt_error *walk(struct file_survey *pass, struct record_run *run, bool last)
{
    struct sxt_perf_recording *recording = pass->recording;
    size_t at = 0;
    for (;;) {
        if (SXT_UNLIKELY(run->skip)) {
            size_t step = (size_t)SXT_MIN(run->skip, (uint64_t)(run->filled - at));
            at += step;
            run->skip -= step;
        }
        if (SXT_UNLIKELY(run->damaged))
            find_next_record(recording, run, last, &at);
        if (run->damaged || run->filled - at < SXT_PERF_HEAD_BYTES)
            break;
        struct sxt_perf_record record = sxt_perf_record_at(recording, run->window + at);
        uint64_t offset = run->offset + at, time;
        uint32_t attr;
        if (SXT_UNLIKELY(!has_sane_head(record))) {
            SXT_TRY(note_break(pass, run, offset,
                               sxt_fail(SXT_E_CORRUPT,
                                        "a record claims the type %" PRIu32 " and a size of %u bytes",
                                        record.type, record.size)));
            continue;
        }
        if (record.size > run->filled - at)
            break;
        if (SXT_UNLIKELY(record.type >= SXT_PERF_FIRST_OWN_RECORD)) {
            SXT_TRY(take_own_record(pass, run, record, offset));
        } else if (SXT_LIKELY(sxt_perf_identify(recording, record, &attr, &time))) {
            recording->attrs.items[attr].samples += record.type == PERF_RECORD_SAMPLE;
            if (SXT_UNLIKELY(record.type != PERF_RECORD_SAMPLE) && time) {
                recording->has_switches |= record.type == PERF_RECORD_SWITCH;
                recording->has_cpu_switches |= record.type == PERF_RECORD_SWITCH_CPU_WIDE;
            }
            SXT_TRY(add_to_block(pass, run, offset, record.size, time));
        } else {
            SXT_TRY(
                note_break(pass, run, offset,
                           sxt_fail(SXT_E_CORRUPT, "a record is of no event that the header lists, or its "
                                                   "time is impossible")));
            continue;
        }
        at += record.size;
    }
    run->filled -= at;
    run->offset += at;
    memmove(run->window, run->window + at, run->filled);
    return NULL;
}

static struct sxt_error *end_run(struct file_survey *pass, struct record_run *run)
{
    if (!run->window)
        return NULL;
    SXT_TRY(walk(pass, run, true));
    if ((run->filled || run->skip) && !run->damaged && !pass->recording->cut)
        return note_break(
            pass, run, run->offset,
            sxt_fail(SXT_E_CORRUPT, "the last record is cut short, or something else follows it"));
    return end_block(pass, run);
}

static struct sxt_error *survey_file(struct sxt_perf_survey *survey, struct sxt_perf_recording *recording,
                                     const struct sxt_perf_file *file)
{
    SXT_AUTO(file_survey)
    struct file_survey pass = {survey, recording, file, .plain = {.offset = file->begin},
                               .unpacked = {.offset = survey->unpacked_bytes, .packed = true}};
    struct record_run *run = &pass.plain;
    run->window = SXT_TRY_ALLOC(malloc(WINDOW_BYTES));
    for (size_t got = 1; got;) {
        uint64_t from = run->offset + run->filled;
        SXT_TRY(sxt_read_at(file->fd, file->path, run->window + run->filled,
                            (size_t)SXT_MIN(file->end - from, (uint64_t)(WINDOW_BYTES - run->filled)), from,
                            &got));
        run->filled += got;
        SXT_TRY(walk(&pass, run, false));
        SXT_TRY(sxt_progress_add(recording->conversion->monitor, got));
    }
    SXT_TRY(end_run(&pass, run));
    return end_run(&pass, &pass.unpacked);
}

struct sxt_error *sxt_perf_survey_run(struct sxt_perf_survey *survey, struct sxt_perf_recording *recording)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < recording->files.count; i++)
        bytes += recording->files.items[i].end - recording->files.items[i].begin;
    sxt_progress_start(recording->conversion->monitor, "reading perf's records", bytes);
    for (size_t i = 0; i < recording->files.count; i++)
        SXT_TRY(survey_file(survey, recording, &recording->files.items[i]));
    survey->breaks += recording->cut;
    return NULL;
}
