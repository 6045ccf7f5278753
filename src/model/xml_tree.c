#include "model/xml_tree.h"

#include <expat.h>

#include "base/odd_character.h"

enum { MAX_DEPTH = 200 };

struct xml_builder {
    struct sxt_source *source;
    XML_Parser parser;
    struct sxt_element *open;
    unsigned depth;
    struct sxt_error *error;
};

static struct sxt_origin here(const struct xml_builder *builder)
{
    return (struct sxt_origin){.line = XML_GetCurrentLineNumber(builder->parser),
                               .column = XML_GetCurrentColumnNumber(builder->parser) + 1};
}

static struct sxt_error *open_element(struct xml_builder *builder, const char *name, const char **attributes)
{
    struct sxt_arena *arena = &builder->source->arena;
    if (++builder->depth > MAX_DEPTH)
        return sxt_source_locate(builder->source, here(builder), sxt_fail(SXT_E_LIMIT, "nested too deeply"));
    SXT_TRY(sxt_source_spend(builder->source, here(builder), 1));
    size_t count = 0;
    while (attributes[count])
        count++;
    const char *colon = strrchr(name, ':'), **copies = SXT_TRY_NEW_ARRAY(arena, const char *, count + 1);
    struct sxt_element *element = SXT_TRY_NEW(arena, struct sxt_element), *parent = builder->open;
    name = SXT_TRY_ALLOC(sxt_arena_string(arena, colon ? colon + 1 : name));
    for (size_t i = 0; i < count; i++) {
        SXT_TRY(sxt_source_spend(builder->source, here(builder), strlen(attributes[i]) / 64));
        copies[i] = SXT_TRY_ALLOC(sxt_arena_string(arena, attributes[i]));
    }
    *element =
        (struct sxt_element){.name = name, .attributes = copies, .origin = here(builder), .parent = parent};
    *(parent->last ? &parent->last->next : &parent->first) = element;
    builder->open = parent->last = element;
    return NULL;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct xml_builder *builder = context;
    if (!builder->error && (builder->error = open_element(builder, name, attributes)))
        XML_StopParser(builder->parser, XML_FALSE);
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct xml_builder *builder = context;
    if (!builder->error) {
        builder->open = builder->open->parent;
        builder->depth--;
    }
}

struct sxt_error *sxt_xml_parse(struct sxt_source *source, const struct sxt_element **ret)
{
    struct sxt_element *document = SXT_TRY_NEW(&source->arena, struct sxt_element);
    document->name = "";
    struct xml_builder builder = {.source = source, .open = document};
    builder.parser = SXT_TRY_ALLOC(XML_ParserCreate(NULL));
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    if (!XML_Parse(builder.parser, source->text.data, (int)source->text.length, XML_TRUE) && !builder.error) {
        const char *problem = XML_ErrorString(XML_GetErrorCode(builder.parser));
        struct sxt_origin origin = here(&builder);
        struct sxt_error *err = sxt_fail(SXT_E_USAGE, "bad XML: %s", problem);
        builder.error =
            sxt_source_locate(source, origin, sxt_blame_paste(err, sxt_source_line(source, origin.line)));
    }
    XML_ParserFree(builder.parser);
    *ret = document->first;
    return builder.error;
}

const char *sxt_element_attribute(const struct sxt_element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2) {
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    }
    return "";
}

bool sxt_element_has(const struct sxt_element *element, const char *attribute, const char *value)
{
    return strcmp(sxt_element_attribute(element, attribute), value) == 0;
}

bool sxt_element_is(const struct sxt_element *element, const char *name)
{
    return element && strcmp(element->name, name) == 0;
}
