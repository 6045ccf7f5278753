// Reads the analyses of a Trace Compass XML file.
#include "model/xml_calls.h"
#include "model/xml_changes.h"
#include "model/xml_pattern.h"

static struct sxt_error *read_event_handler(struct sxt_provider *provider, const struct sxt_element *element)
{
    struct sxt_handler handler = {.pattern = sxt_element_attribute(element, "eventName"),
                                  .origin = element->origin};
    if (!*handler.pattern)
        return sxt_xml_fail(provider, element, SXT_E_USAGE, "<%s> has no eventName", element->name);
    SXT_TRY(sxt_xml_changes(provider, element, &handler.statements));
    return sxt_source_add_handler(provider->source, handler);
}

static bool is_provider(const struct sxt_element *element)
{
    return sxt_element_is(element, "stateProvider") || sxt_element_is(element, "pattern");
}

static struct sxt_error *read_provider(struct sxt_provider *provider, const struct sxt_element *element)
{
    static const char *const definitions[] = {"head", "definedValue", "location", "mappingGroup",
                                              "storedField"};
    bool is_pattern = sxt_element_is(element, "pattern");
    provider->element = element;
    provider->machine = NULL;
    provider->scenario = provider->initial = sxt_element_attribute(element, "id");
    for (const struct sxt_element *child = element->first; child; child = child->next) {
        if (sxt_element_is(child, is_pattern ? "patternHandler" : "eventHandler"))
            SXT_TRY((is_pattern ? sxt_xml_pattern_handler : read_event_handler)(provider, child));
        else if (!SXT_ANY(i, SXT_COUNT(definitions), sxt_element_is(child, definitions[i])))
            return sxt_xml_misplaced(provider, child);
    }
    return NULL;
}

static struct sxt_error *read_part(struct sxt_provider *provider, const struct sxt_element *element)
{
    if (is_provider(element))
        return read_provider(provider, element);
    if (!sxt_element_is(element, "callstack"))
        return sxt_xml_warn(provider, element,
                            "<%s> is left out: only <stateProvider>, <pattern> and <callstack> are read",
                            element->name);
    for (const struct sxt_element *child = element->first; child; child = child->next) {
        if (is_provider(child))
            SXT_TRY(read_provider(provider, child));
        else if (sxt_element_is(child, "callstackGroup"))
            SXT_TRY(sxt_xml_check_group(provider, child));
        else if (!sxt_element_is(child, "head"))
            return sxt_xml_misplaced(provider, child);
    }
    if (provider->has_calls)
        return NULL;
    return sxt_xml_warn(provider, element,
                        "nothing is pushed on a \"%s\" below the levels of a <callstackGroup>", "CallStack");
}

struct sxt_error *sxt_source_read_xml(struct sxt_source *source)
{
    const struct sxt_element *root;
    SXT_TRY(sxt_xml_parse(source, &root));
    for (const struct sxt_element *part = sxt_element_is(root, "tmfxml") ? root->first : root; part;
         part = part->next) {
        struct sxt_provider provider = {.source = source};
        struct sxt_error *err = read_part(&provider, part);
        sxt_text_deinit(&provider.names);
        SXT_TRY(err);
    }
    if (source->handlers.count)
        return NULL;
    if (source->warnings.count)
        return SXT_TAKE(source->warnings.items[source->warnings.count - 1]);
    return sxt_source_locate(source, (struct sxt_origin){.line = 1, .column = 1},
                             sxt_fail(SXT_E_USAGE, "nothing here has an <eventHandler> or a <transition>"));
}
