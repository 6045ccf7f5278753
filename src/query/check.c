#include "query/check.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "base/names.h"
#include "base/odd_character.h"
#include "base/time_text.h"

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

static const struct {
    const char *text;
    unsigned accepted;
} comparisons[] = {
    {"<=", LESS | EQUAL}, {">=", GREATER | EQUAL}, {"==", EQUAL}, {"!=", LESS | GREATER},
    {"<", LESS},          {">", GREATER},
};

static char *copy_trimmed(struct sxt_arena *arena, const char *text, size_t length)
{
    for (; length && *text == ' '; length--)
        text++;
    while (length && text[length - 1] == ' ')
        length--;
    return sxt_arena_copy(arena, text, length);
}

static struct sxt_error *malformed(const char *text)
{
    return sxt_error_hint(sxt_fail(SXT_E_USAGE, "cannot read the check '%s'", text),
                          "write a column, one of < <= > >= == !=, and a value: 'p99 < 2ms && open == 0'");
}

static struct sxt_error *find_column(const struct sxt_column *columns, const char *name, size_t *ret)
{
    struct sxt_suggestions suggestions = {.typed = name};
    for (*ret = 0; columns[*ret].name; ++*ret) {
        enum sxt_column_type type = columns[*ret].type;
        if (type != SXT_COLUMN_COUNT && type != SXT_COLUMN_DURATION && type != SXT_COLUMN_BYTES &&
            type != SXT_COLUMN_REAL)
            continue;
        if (strcmp(columns[*ret].name, name) == 0)
            return NULL;
        sxt_suggestions_offer(&suggestions, columns[*ret].name);
    }
    return sxt_error_suggest(sxt_fail(SXT_E_USAGE, "--check knows no column '%s'", name), &suggestions, "");
}

// A number that may have a fraction, times `scale`, and for a size times its unit.
static struct sxt_error *parse_amount(struct sxt_check *check, const char *text, bool is_size, int64_t scale)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {{"", 1},          {"B", 1},         {"kB", 1000},    {"MB", 1000000}, {"GB", 1000000000},
                 {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}};
    enum { MOST_DIGITS = 18 };
    size_t whole = strspn(text, "0123456789"),
           fraction = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
    if (!whole || whole + fraction > MOST_DIGITS)
        return malformed(check->text);
    sxt_i128 value = 0, divisor = 1;
    for (size_t i = 0; i < whole + fraction; i++) {
        value = value * 10 + (text[i + (i >= whole)] - '0');
        divisor *= i < whole ? 1 : 10;
    }
    const char *unit = text + whole + (fraction ? fraction + 1 : 0);
    unit += strspn(unit, " ");
    for (size_t i = 0; i < (is_size ? SXT_COUNT(units) : 1); i++) {
        check->bound = sxt_ns_clamp(value * scale * units[i].bytes / divisor);
        if (strcasecmp(unit, units[i].name) == 0)
            return NULL;
    }
    return is_size
               ? sxt_error_hint(sxt_fail(SXT_E_USAGE, "cannot read the check '%s'", check->text),
                                "a size is in bytes, or has one of the units kB, MB, GB, KiB, MiB and GiB")
               : malformed(check->text);
}

static struct sxt_error *parse_bound(struct sxt_check *check, enum sxt_column_type type, const char *text)
{
    if (type == SXT_COLUMN_BYTES || type == SXT_COLUMN_REAL)
        return parse_amount(check, text, type == SXT_COLUMN_BYTES,
                            type == SXT_COLUMN_REAL ? SXT_CHECK_REAL_SCALE : 1);
    if (check->is_duration) {
        struct sxt_error *err = sxt_parse_duration(text, &check->bound);
        return err ? sxt_error_wrap(err, "cannot read the check '%s'", check->text) : NULL;
    }
    char *end;
    errno = 0;
    check->bound = strtoll(text, &end, 10);
    return errno || end == text || *end ? malformed(check->text) : NULL;
}

static struct sxt_error *parse_check(struct sxt_arena *arena, const struct sxt_column *columns,
                                     struct sxt_check *check)
{
    size_t name_length = strcspn(check->text, "<>=!");
    const char *rest = check->text + name_length;
    for (size_t i = 0; i < SXT_COUNT(comparisons); i++) {
        size_t length = strlen(comparisons[i].text);
        if (strncmp(rest, comparisons[i].text, length) != 0)
            continue;
        const char *name = SXT_TRY_ALLOC(copy_trimmed(arena, check->text, name_length));
        const char *bound = SXT_TRY_ALLOC(copy_trimmed(arena, rest + length, strlen(rest + length)));
        SXT_TRY(find_column(columns, name, &check->column));
        check->name = name;
        check->is_duration = columns[check->column].type == SXT_COLUMN_DURATION;
        check->accepted = comparisons[i].accepted;
        return parse_bound(check, columns[check->column].type, bound);
    }
    return malformed(check->text);
}

struct sxt_error *sxt_checks_init(struct sxt_checks *checks, const struct sxt_column *columns,
                                  const char *text)
{
    *checks = (struct sxt_checks){0};
    while (text) {
        size_t length = strcspn(text, ",&");
        struct sxt_check check = {.text = copy_trimmed(&checks->arena, text, length)};
        struct sxt_error *err = check.text ? parse_check(&checks->arena, columns, &check) : sxt_no_memory();
        if (err)
            return sxt_blame_paste(err, (struct sxt_str){text, length});
        SXT_TRY(SXT_PUSH(&checks->list, check));
        text += length;
        text = *text ? text + (strncmp(text, "&&", 2) == 0 ? 2 : 1) : NULL;
    }
    return NULL;
}

void sxt_checks_deinit(struct sxt_checks *checks)
{
    free(checks->list.items);
    sxt_arena_deinit(&checks->arena);
}

bool sxt_check_holds(const struct sxt_check *check, struct sxt_bounds range)
{
    unsigned possible = (range.low < check->bound ? LESS : 0) | (range.high > check->bound ? GREATER : 0) |
                        (range.low <= check->bound && check->bound <= range.high ? EQUAL : 0);
    return !(possible & ~check->accepted);
}

void sxt_check_describe(const struct sxt_check *check, int64_t value, struct sxt_text *out)
{
    if (check->is_duration)
        sxt_text_duration(out, value);
    sxt_text_printf(out, check->is_duration ? " (%" PRId64 " ns)" : "%" PRId64, value);
}
