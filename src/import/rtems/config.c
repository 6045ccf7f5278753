#include "import/rtems/config.h"

#include <errno.h>
#include <ini.h>

#include "base/file.h"
#include "base/odd_character.h"

#define SECTION "EventNames"

enum { LARGEST_FILE = 1 << 20 };

struct ini_parser {
    struct sxt_rtems_config *config;
    const char *next, *end;
    uint64_t line;
    struct sxt_error *err; // Parsing stops at it, so it is on `line`.
};

bool sxt_rtems_parse_number(const char *text, uint64_t most, uint64_t *ret)
{
    char *end;
    errno = 0;
    *ret = strtoull(text, &end, 0);
    return *text >= '0' && *text <= '9' && !*end && !errno && *ret <= most;
}

// Pasted blanks become spaces, and ` # ` starts a comment as ` ;` does.
static void copy_plainly(struct sxt_str text, char *line)
{
    char *out = line;
    for (size_t at = 0; at < text.length;) {
        struct sxt_odd_character odd = sxt_odd_character((struct sxt_str){text.data + at, text.length - at});
        if (!odd.blank)
            *out++ = text.data[at];
        else if (out > line)
            *out++ = ' ';
        at += odd.blank ? odd.length : 1;
    }
    *out = 0;
    for (char *hash = line; (hash = strchr(hash, '#')); hash++) {
        if (hash > line && strchr(" \t", hash[-1]) && strchr(" \t", hash[1]))
            *hash = ';';
    }
}

// Drops the indentation, which inih would take for the last value going on.
static char *next_line(char *line, int size, void *context)
{
    struct ini_parser *parser = context;
    if (parser->err || parser->next == parser->end)
        return NULL;
    parser->line++;
    const char *start = parser->next, *end = parser->end;
    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    const char *stop = start;
    while (stop < end && *stop != '\n' && *stop != '\r')
        stop++;
    parser->next = stop + (stop < end) + (end - stop > 1 && memcmp(stop, "\r\n", 2) == 0);
    size_t length = start < stop && (*start == ';' || *start == '#') ? 0 : (size_t)(stop - start);
    if (memchr(start, 0, length))
        parser->err = sxt_error_hint(sxt_fail(SXT_E_CORRUPT, "this is not plain text"), "save it as UTF-8");
    else if (length + 2 > (size_t)size)
        parser->err = sxt_fail(SXT_E_LIMIT, "the line is longer than %d bytes", size - 2);
    if (parser->err)
        return NULL;
    copy_plainly((struct sxt_str){start, length}, line);
    return line;
}

static struct sxt_error *rename_event(struct sxt_rtems_config *config, const char *section, const char *key,
                                      const char *value)
{
    uint64_t number;
    if (!*section)
        return sxt_fail(SXT_E_CORRUPT, "the line [" SECTION "] must come before this one");
    if (strcmp(section, SECTION) != 0)
        return sxt_fail(SXT_E_CORRUPT, "there is no section [%s], only [" SECTION "]", section);
    if (!sxt_rtems_parse_number(key, SXT_RTEMS_EVENT_COUNT - 1, &number))
        return sxt_blame_paste(sxt_fail(SXT_E_CORRUPT, "'%s' is not an event number from 0 to %d", key,
                                        SXT_RTEMS_EVENT_COUNT - 1),
                               sxt_str(key));
    struct sxt_str name = sxt_str(value ? value : "");
    if (name.length > 1 && strchr("\"'", *name.data) && name.data[name.length - 1] == *name.data)
        name = (struct sxt_str){name.data + 1, name.length - 2};
    if (!name.length)
        return sxt_fail(SXT_E_CORRUPT, "event %s is given no name", key);
    // An edited copy of the defaults must not put the latest names on an older version's numbers.
    char usual[SXT_RTEMS_NAME_SIZE];
    config->names[number] = NULL;
    if (sxt_str_equal(name, sxt_str(sxt_rtems_event_name(SXT_RTEMS_LATEST_VERSION, (unsigned)number, usual))))
        return NULL;
    config->names[number] = sxt_arena_copy(&config->arena, name.data, name.length);
    return config->names[number] ? NULL : sxt_no_memory();
}

static int take_pair(void *context, const char *section, const char *key, const char *value)
{
    struct ini_parser *parser = context;
    parser->err = rename_event(parser->config, section, key, value);
    return !parser->err;
}

struct sxt_error *sxt_rtems_config_parse(struct sxt_rtems_config *config, const char *path, const char *text,
                                         size_t length)
{
    struct ini_parser parser = {.config = config, .next = text, .end = text + length};
    int bad_line = ini_parse_stream(next_line, &parser, take_pair, &parser);
    if (parser.err && (bad_line <= 0 || (uint64_t)bad_line == parser.line))
        return sxt_error_at_line(parser.err, path, parser.line, 0);
    sxt_error_destroy(parser.err);
    if (bad_line <= 0)
        return bad_line ? sxt_no_memory() : NULL;
    return sxt_error_at_line(sxt_fail(SXT_E_CORRUPT, "expected [" SECTION "], `number = name` or a comment"),
                             path, (uint64_t)bad_line, 0);
}

struct sxt_error *sxt_rtems_config_read(struct sxt_rtems_config *config, const char *path,
                                        struct sxt_monitor *monitor)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_read_file(path, LARGEST_FILE, &text));
    SXT_TRY(sxt_rtems_config_parse(config, path, sxt_text_string(&text), text.length));
    for (unsigned i = 0; i < SXT_RTEMS_EVENT_COUNT; i++) {
        const char *name = config->names[i];
        if (name && (strpbrk(name, "\"'#;") || name[sxt_find_pasted(sxt_str(name), 0)]))
            sxt_say(monitor, SXT_WARNING,
                    "%s: event %u is named `%s`, all of it: only straight quotes around the whole name are "
                    "dropped, and a comment starts with ` ;` or ` # `",
                    path, i, name);
    }
    return NULL;
}

void sxt_rtems_config_defaults(struct sxt_text *out)
{
    sxt_text_add(out, "[" SECTION "]\n");
    char name[SXT_RTEMS_NAME_SIZE];
    for (unsigned i = 0; i < SXT_RTEMS_EVENT_COUNT; i++)
        sxt_text_printf(out, "%u = %s\n", i, sxt_rtems_event_name(SXT_RTEMS_LATEST_VERSION, i, name));
}
