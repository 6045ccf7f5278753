#include "model/source.h"

void sxt_source_deinit(struct sxt_source *source)
{
    for (size_t i = 0; i < source->warnings.count; i++)
        sxt_error_destroy(source->warnings.items[i]);
    free(source->warnings.items);
    free(source->handlers.items);
    free(source->definitions.list.items);
    free(source->fallbacks.items);
    sxt_arena_deinit(&source->arena);
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

// Looks past byte order marks, and the zeros of UTF-16.
static bool is_xml(struct sxt_str text)
{
    size_t at = 0;
    while (at < text.length && (is_blank(text.data[at]) || strchr("\xef\xbb\xbf\xfe\xff", text.data[at])))
        at++;
    return at < text.length && text.data[at] == '<';
}

struct sxt_error *sxt_source_read(struct sxt_source *source, const char *file, struct sxt_str text)
{
    source->file = SXT_TRY_ALLOC(sxt_arena_string(&source->arena, file));
    source->text.data =
        SXT_TRY_ALLOC(sxt_arena_copy(&source->arena, text.length ? text.data : "", text.length));
    source->text.length = text.length;
    source->is_xml = is_xml(text);
    struct sxt_error *err = source->is_xml ? sxt_source_read_xml(source) : sxt_source_read_yaml(source);
    if (err && strncmp(source->text.data, "```", 3) == 0)
        return sxt_error_hint(err, "remove the Markdown fence (```) around the model");
    return err;
}

struct sxt_error *sxt_source_add_handler(struct sxt_source *source, struct sxt_handler handler)
{
    if (source->handlers.count == SXT_MAX_MODEL_HANDLERS)
        return sxt_source_locate(source, handler.origin,
                                 sxt_fail(SXT_E_LIMIT, "a model may name %d events", SXT_MAX_MODEL_HANDLERS));
    return SXT_PUSH(&source->handlers, handler);
}

struct sxt_error *sxt_source_warn(struct sxt_source *source, struct sxt_error *warning)
{
    struct sxt_error *err = SXT_PUSH(&source->warnings, warning);
    if (err)
        sxt_error_destroy(warning);
    return err;
}

struct sxt_error *sxt_source_spend(struct sxt_source *source, struct sxt_origin origin, size_t pieces)
{
    source->pieces += pieces;
    if (source->pieces <= SXT_MAX_MODEL_PIECES)
        return NULL;
    return sxt_source_locate(source, origin,
                             sxt_fail(SXT_E_LIMIT, "the model is too large, with all that it repeats"));
}

struct text_position {
    const char *at;
    uint64_t line, column;
};

static void step(struct text_position *place)
{
    char byte = *place->at++;
    if (byte == '\n' || (byte == '\r' && *place->at != '\n')) {
        place->line++;
        place->column = 1;
    } else {
        place->column += (*place->at & 0xc0) != 0x80;
    }
}

static struct text_position find_place(const struct sxt_source *source, uint64_t line, uint64_t column)
{
    struct text_position place = {source->text.data, 1, 1};
    if (strncmp(place.at, "\xef\xbb\xbf", 3) == 0)
        place.at += 3;
    while (*place.at && (place.line < line || (place.line == line && place.column < column)))
        step(&place);
    return place;
}

struct sxt_str sxt_source_line(const struct sxt_source *source, uint64_t line)
{
    const char *start = find_place(source, line, 1).at;
    return (struct sxt_str){start, strcspn(start, "\r\n")};
}

// Quotes, escapes and indentation lie between the bytes of a scalar, so it is followed through the file.
static struct sxt_origin follow(const struct sxt_source *source, struct sxt_origin origin, size_t offset)
{
    struct text_position place = find_place(source, origin.line, origin.column);
    while (offset && is_blank(origin.text[offset]) && is_blank(origin.text[offset - 1]))
        offset--;
    for (size_t i = 0; i <= offset && origin.text[i]; i++) {
        if (is_blank(origin.text[i]))
            continue;
        while (*place.at && *place.at != origin.text[i])
            step(&place);
        if (!*place.at)
            return origin;
        if (i < offset)
            step(&place);
    }
    return (struct sxt_origin){.line = place.line, .column = place.column};
}

struct sxt_error *sxt_source_locate(const struct sxt_source *source, struct sxt_origin origin,
                                    struct sxt_error *err)
{
    if (!origin.line)
        return err;
    if (origin.cut)
        err = sxt_expr_advise(err, SXT_COMMENT_ADVICE);
    if (err->column && origin.text && !origin.pieced)
        origin = follow(source, origin, err->column - 1);
    return sxt_error_at_line(err, source->file, origin.line, origin.column);
}
