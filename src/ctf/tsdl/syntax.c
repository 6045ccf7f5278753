#include "ctf/tsdl/syntax.h"

#include "base/escape.h"

// A longer list gets a hash table.
enum { SHORT_LIST = 16 };

enum { MAX_DECLARATIONS = 1 << 21, LONGEST_QUOTE = 100 };

#define TSDL_WORD_TEXT(name, text) text,

struct sxt_error *sxt_tsdl_syntax_init(struct tsdl_syntax *syntax)
{
    static const char *const words[] = {TSDL_WORDS(TSDL_WORD_TEXT)};
    uint32_t number;
    for (size_t i = 0; i < SXT_COUNT(words); i++)
        SXT_TRY(sxt_tsdl_intern(syntax, sxt_str(words[i]), &number));
    return NULL;
}

void sxt_tsdl_syntax_deinit(struct tsdl_syntax *syntax)
{
    sxt_arena_deinit(&syntax->arena);
    sxt_interner_deinit(&syntax->interner);
    sxt_map_deinit(&syntax->long_lists);
    sxt_map_deinit(&syntax->clock_names);
    sxt_map_deinit(&syntax->env_names);
    sxt_map_deinit(&syntax->streams.by_ids);
    sxt_map_deinit(&syntax->events.by_ids);
    free(syntax->names.items);
    free(syntax->streams.items);
    free(syntax->events.items);
    free(syntax->clocks.items);
}

struct sxt_error *sxt_tsdl_place(const struct tsdl_syntax *syntax, uint32_t at, struct sxt_error *err)
{
    if (!err)
        return NULL;
    uint64_t line = 1, column = 1;
    for (uint32_t i = 0; i < at; i++) {
        bool newline = syntax->text.data[i] == '\n';
        line += newline;
        column = newline ? 1 : column + 1;
    }
    return sxt_error_at_line(err, syntax->path, line, column);
}

struct sxt_error *sxt_tsdl_fail(const struct tsdl_syntax *syntax, uint32_t at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct sxt_error *err = sxt_vfail(SXT_E_CORRUPT, format, arguments);
    va_end(arguments);
    return sxt_tsdl_place(syntax, at, err);
}

struct sxt_error *sxt_tsdl_count(struct tsdl_syntax *syntax, uint32_t at)
{
    if (++syntax->declarations <= MAX_DECLARATIONS)
        return NULL;
    return sxt_tsdl_place(syntax, at, sxt_metadata_limit(MAX_DECLARATIONS, "declarations"));
}

struct sxt_error *sxt_tsdl_intern(struct tsdl_syntax *syntax, struct sxt_str text, uint32_t *ret)
{
    SXT_TRY(sxt_intern(&syntax->interner, text, ret));
    if (*ret < syntax->names.count)
        return NULL;
    if (*ret == MAX_DECLARATIONS / 2)
        return sxt_metadata_limit(MAX_DECLARATIONS / 2, "distinct names");
    return SXT_PUSH(&syntax->names, (struct tsdl_name){0});
}

struct sxt_error *sxt_tsdl_join(struct tsdl_syntax *syntax, const uint32_t *parts, size_t count,
                                char separator, uint32_t *ret)
{
    if (count == 1) {
        *ret = parts[0];
        return NULL;
    }
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    for (size_t i = 0; i < count; i++) {
        if (i)
            sxt_text_char(&text, separator);
        sxt_text_add(&text, sxt_tsdl_text(syntax, parts[i]));
    }
    SXT_TRY(sxt_text_error(&text));
    return sxt_tsdl_intern(syntax, (struct sxt_str){sxt_text_string(&text), text.length}, ret);
}

struct sxt_error *sxt_tsdl_keep(struct tsdl_syntax *syntax, uint32_t name, const char **ret)
{
    const char **kept = &syntax->names.items[name].kept;
    if (!*kept)
        *kept = sxt_arena_string(&syntax->builder->trace->arena, sxt_tsdl_text(syntax, name));
    *ret = *kept;
    return *kept ? NULL : sxt_no_memory();
}

struct sxt_error *sxt_tsdl_link_bare(struct tsdl_syntax *syntax, uint32_t name)
{
    struct sxt_str text = syntax->interner.strings.items[name];
    if (text.data[0] != '_' || text.length == 1 || syntax->names.items[name].bare)
        return NULL;
    uint32_t bare;
    SXT_TRY(sxt_tsdl_intern(syntax, (struct sxt_str){text.data + 1, text.length - 1}, &bare));
    syntax->names.items[name].bare = bare;
    syntax->names.items[bare].escaped = name;
    return NULL;
}

uint32_t sxt_tsdl_twin(const struct tsdl_syntax *syntax, uint32_t name)
{
    const char *text = sxt_tsdl_text(syntax, name);
    if (text[0] != '_')
        return syntax->names.items[name].escaped;
    return text[1] != '_' ? syntax->names.items[name].bare : 0;
}

const char *sxt_tsdl_quote(struct tsdl_syntax *syntax, uint32_t name)
{
    struct sxt_str whole = syntax->interner.strings.items[name];
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_printable(&text, (struct sxt_str){whole.data, SXT_MIN(whole.length, (size_t)LONGEST_QUOTE)});
    const char *quoted = sxt_arena_printf(&syntax->arena, "`%s%s`", sxt_text_string(&text),
                                          whole.length > LONGEST_QUOTE ? "..." : "");
    return quoted ? quoted : "a name";
}

static uint64_t key_of(const struct tsdl_members *list, uint32_t name)
{
    return (uint64_t)list->number << 32 | name;
}

struct sxt_error *sxt_tsdl_list(struct tsdl_syntax *syntax, const struct tsdl_member *items, size_t count,
                                struct tsdl_members *ret)
{
    *ret = (struct tsdl_members){SXT_TRY_NEW_ARRAY(&syntax->arena, struct tsdl_member, count), 0,
                                 ++syntax->list_count};
    for (size_t i = 0; i < count; i++) {
        SXT_TRY(sxt_tsdl_link_bare(syntax, items[i].name));
        struct tsdl_name *name = &syntax->names.items[items[i].name];
        if (name->last_list == ret->number)
            continue;
        name->last_list = ret->number;
        name->position = ret->count;
        ret->items[ret->count++] = items[i];
    }
    for (uint32_t i = 0; ret->count > SHORT_LIST && i < ret->count; i++)
        SXT_TRY(sxt_map_put(&syntax->long_lists, key_of(ret, ret->items[i].name), i));
    return NULL;
}

uint32_t sxt_tsdl_find(const struct tsdl_syntax *syntax, const struct tsdl_members *list, uint32_t name)
{
    if (list->count > SHORT_LIST)
        return sxt_map_get(&syntax->long_lists, key_of(list, name));
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->items[i].name == name)
            return i;
    }
    return SXT_NONE;
}
