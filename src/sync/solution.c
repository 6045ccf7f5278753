#include "sync/solution.h"

#include "base/bytes.h"

// A saved solution is little-endian 64-bit words: this tag, the host count and the reference; then for each
// host its reference, drift, offset and error, and its counted bounds and pieces.
#define FORMAT_TAG UINT64_C(0x316b636f6c637873)
enum { WORD = 8, LEAST_HOST_WORDS = 6, PIECE_WORDS = 3 };

struct sxt_error *sxt_solution_create(uint32_t host_count, struct sxt_solution **ret)
{
    SXT_AUTO(sxt_solution) struct sxt_solution *solution = SXT_TRY_ALLOC(calloc(1, sizeof(*solution)));
    solution->host_count = host_count;
    solution->hosts = SXT_TRY_NEW_ARRAY(&solution->arena, struct sxt_clock_fit, (size_t)host_count + 1);
    *ret = SXT_TAKE(solution);
    return NULL;
}

void sxt_solution_destroy(struct sxt_solution *solution)
{
    if (!solution)
        return;
    sxt_arena_deinit(&solution->arena);
    free(solution);
}

// The error is the gap between two lines. So bounds at any two times limit it between them, and beyond them.
sxt_ns sxt_solution_error(const struct sxt_solution *solution, uint32_t host, sxt_ns own_time)
{
    const struct sxt_clock_fit *fit = &solution->hosts[host];
    if (!fit->bound_count)
        return fit->error;
    const struct sxt_bound *left = fit->bounds, *right = left + fit->bound_count - 1;
    if (left->time <= own_time && own_time <= right->time) {
        while (left[1].time < own_time)
            left++;
        right = left + 1;
    }
    double share = (double)sxt_ns_sub(own_time, left->time) / (double)sxt_ns_sub(right->time, left->time);
    return sxt_ns_shift(0, ceil(fabs(1 - share) * (double)left->error + fabs(share) * (double)right->error));
}

static void put(struct sxt_text *out, int64_t value)
{
    char word[WORD];
    sxt_store_le64(word, (uint64_t)value);
    sxt_text_append(out, word, WORD);
}

union drift_bits {
    double ppm;
    int64_t bits;
};

void sxt_solution_save(const struct sxt_solution *solution, struct sxt_text *out)
{
    put(out, FORMAT_TAG);
    put(out, solution->host_count);
    put(out, solution->reference);
    SXT_EACH_OF(fit, solution->hosts, solution->host_count) {
        put(out, fit->reference);
        put(out, (union drift_bits){.ppm = fit->drift_ppm}.bits);
        put(out, fit->offset);
        put(out, fit->error);
        put(out, fit->bound_count);
        for (size_t i = 0; i < fit->bound_count; i++) {
            put(out, fit->bounds[i].time);
            put(out, fit->bounds[i].error);
        }
        put(out, (int64_t)fit->transform.count);
        for (size_t i = 0; i < fit->transform.count; i++) {
            put(out, fit->transform.pieces[i].from);
            put(out, fit->transform.pieces[i].to);
            put(out, fit->transform.pieces[i].slope);
        }
    }
}

struct word_reader {
    const char *next;
    size_t words;
    bool bad;
};

// Gives `least` for a word that is missing or out of range.
static int64_t take(struct word_reader *reader, int64_t least, int64_t most)
{
    if (reader->words) {
        int64_t value = (int64_t)sxt_load_le64(reader->next);
        reader->next += WORD;
        reader->words--;
        if (least <= value && value <= most)
            return value;
    }
    reader->bad = true;
    return least;
}

static sxt_ns take_after(struct word_reader *reader, sxt_ns previous)
{
    return take(reader, previous + 1, SXT_NS_MAX - 1);
}

static struct sxt_error *take_host(struct word_reader *reader, struct sxt_solution *solution,
                                   struct sxt_clock_fit *fit)
{
    fit->reference = (uint32_t)take(reader, 0, solution->host_count - 1);
    fit->drift_ppm = (union drift_bits){.bits = take(reader, INT64_MIN, INT64_MAX)}.ppm;
    fit->offset = take(reader, SXT_NS_MIN, SXT_NS_MAX);
    fit->error = take(reader, SXT_NO_BOUND, SXT_NS_MAX);
    fit->bound_count = (uint32_t)take(reader, 0, SXT_MAX_BOUNDS);
    reader->bad |= fit->bound_count == 1;
    for (size_t i = 0; i < fit->bound_count && !reader->bad; i++) {
        fit->bounds[i].time = take_after(reader, i ? fit->bounds[i - 1].time : SXT_NS_MIN);
        fit->bounds[i].error = take(reader, 0, SXT_NS_MAX);
    }
    size_t count = (size_t)take(reader, 0, (int64_t)(reader->words / PIECE_WORDS));
    struct sxt_piece *pieces = SXT_TRY_NEW_ARRAY(&solution->arena, struct sxt_piece, count + 1);
    for (size_t i = 0; i < count && !reader->bad; i++) {
        pieces[i].from = take_after(reader, i ? pieces[i - 1].from : SXT_NS_MIN);
        pieces[i].to = take(reader, i ? pieces[i - 1].to : SXT_NS_MIN, SXT_NS_MAX);
        pieces[i].slope = take(reader, 0, INT64_MAX);
    }
    fit->transform = (struct sxt_transform){pieces, count};
    return NULL;
}

struct sxt_error *sxt_solution_load(const void *bytes, size_t size, struct sxt_solution **ret)
{
    struct word_reader reader = {bytes, size / WORD, size % WORD != 0};
    take(&reader, FORMAT_TAG, FORMAT_TAG);
    uint32_t host_count =
        (uint32_t)take(&reader, 0, (int64_t)SXT_MIN(reader.words / LEAST_HOST_WORDS, UINT32_MAX));
    SXT_AUTO(sxt_solution) struct sxt_solution *solution = NULL;
    SXT_TRY(sxt_solution_create(host_count, &solution));
    solution->reference = (uint32_t)take(&reader, 0, host_count ? host_count - 1 : 0);
    for (uint32_t host = 0; host < host_count && !reader.bad; host++)
        SXT_TRY(take_host(&reader, solution, &solution->hosts[host]));
    if (reader.bad || reader.words)
        return sxt_fail(SXT_E_CORRUPT, "the saved clocks are damaged, or from another version");
    *ret = SXT_TAKE(solution);
    return NULL;
}
