// Chooses the models for a set, and checks them against its events.
#include "base/escape.h"
#include "base/file.h"
#include "expr/fields.h"
#include "model/bindings.h"

#define ANNOTATION_SCHEME "sextant:"

// Raise it when the same statements come to give another history.
enum { SEMANTICS_VERSION = 3 };

enum { MAX_WARNINGS = 10, MAX_BINDINGS = 1000000 };

struct model_loader {
    struct sxt_models *models;
    const struct sxt_set *set;
    bool *classes; // Those of the handler at hand.
    struct sxt_source *source;
    struct sxt_monitor *monitor; // NULL if all has been said.
};

void sxt_models_destroy(struct sxt_models *models)
{
    if (!models)
        return;
    for (size_t i = 0; i < models->sources.count; i++)
        sxt_source_deinit(&models->sources.items[i]);
    free(models->sources.items);
    free(models->bindings.items);
    free(models);
}

static struct sxt_error *start_source(struct model_loader *loader)
{
    SXT_TRY(SXT_PUSH(&loader->models->sources, (struct sxt_source){0}));
    loader->source = &loader->models->sources.items[loader->models->sources.count - 1];
    return NULL;
}

static struct sxt_error *warn(struct model_loader *loader, struct sxt_error *warning)
{
    return warning->code == SXT_E_NOT_FOUND ? sxt_source_warn(loader->source, warning) : warning;
}

static struct sxt_error *check_fields(struct model_loader *loader, const struct sxt_statement *statement)
{
    for (; statement; statement = statement->next) {
        SXT_TRY(check_fields(loader, statement->then));
        SXT_TRY(check_fields(loader, statement->otherwise));
        const struct sxt_syntax *own[] = {statement->target, statement->value, statement->time};
        const struct sxt_syntax *const *trees = statement->declaration ? statement->declaration->parts : own;
        for (size_t i = 0; i < (statement->declaration ? SXT_PARTS : SXT_COUNT(own)); i++) {
            struct sxt_error *err = trees[i] ? sxt_expr_check_fields(loader->set, loader->classes,
                                                                     statement->origin.text, trees[i])
                                             : NULL;
            if (!err)
                continue;
            err = sxt_source_locate(loader->source, statement->origin, err);
            SXT_TRY(loader->source->is_xml ? warn(loader, err) : err);
        }
    }
    return NULL;
}

static struct sxt_error *bind_classes(struct model_loader *loader, const struct sxt_statement *statements,
                                      struct sxt_transition transition)
{
    SXT_TRY(check_fields(loader, statements));
    SXT_EACH_OF(trace, loader->set->traces, loader->set->trace_count) {
        for (size_t i = 0; statements && i < trace->class_count; i++) {
            struct sxt_binding binding = {trace->classes[i], trace->host, statements, loader->source->is_xml,
                                          transition};
            if (loader->classes[binding.cls->index])
                SXT_TRY(SXT_PUSH(&loader->models->bindings, binding));
        }
    }
    if (loader->models->bindings.count > MAX_BINDINGS)
        return sxt_fail(SXT_E_LIMIT, "the model's patterns match more than %d events in all", MAX_BINDINGS);
    return NULL;
}

// A trace declares only the events that were enabled, so one that is missing need not be a mistake.
static struct sxt_error *bind_handlers(struct model_loader *loader)
{
    struct sxt_source *source = loader->source;
    SXT_EACH(last, &source->fallbacks) {
        struct sxt_error *err = sxt_expr_check_fields(loader->set, NULL, last->origin.text, last->syntax);
        if (err)
            return sxt_source_locate(source, last->origin, err);
    }
    size_t earlier_warnings = source->warnings.count, missing = 0;
    SXT_EACH(handler, &source->handlers) {
        memset(loader->classes, 0, loader->set->class_count);
        struct sxt_error *err = sxt_select_classes(loader->set, handler->pattern, loader->classes);
        if (!err) {
            SXT_TRY(bind_classes(loader, handler->statements, handler->transition));
            continue;
        }
        err = sxt_source_locate(source, handler->origin, err);
        SXT_TRY(handler->required ? err : warn(loader, err));
        missing++;
    }
    return missing && missing == source->handlers.count ? SXT_TAKE(source->warnings.items[earlier_warnings])
                                                        : NULL;
}

static struct sxt_error *load_file(struct model_loader *loader, const char *path)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_read_file(path, SXT_MAX_MODEL_BYTES, &text));
    SXT_TRY(start_source(loader));
    SXT_TRY(sxt_source_read(loader->source, path, (struct sxt_str){text.data, text.length}));
    SXT_TRY(bind_handlers(loader));
    size_t count = loader->source->warnings.count;
    for (size_t i = 0; i < SXT_MIN(count, MAX_WARNINGS); i++)
        sxt_say_error(loader->monitor, SXT_WARNING, SXT_TAKE(loader->source->warnings.items[i]));
    if (count > MAX_WARNINGS)
        sxt_say(loader->monitor, SXT_WARNING, "%s: %zu more warnings", path, count - MAX_WARNINGS);
    return NULL;
}

static bool names_an_event(const struct model_loader *loader)
{
    return SXT_ANY(
        i, loader->source->handlers.count,
        sxt_try_select_classes(loader->set, loader->source->handlers.items[i].pattern, loader->classes));
}

static struct sxt_error *load_builtin(struct model_loader *loader, const struct sxt_builtin_model *model)
{
    size_t bindings = loader->models->bindings.count;
    SXT_TRY(start_source(loader));
    SXT_TRY(sxt_source_read(loader->source, model->name, model->text));
    if (!names_an_event(loader))
        return NULL;
    struct sxt_error *err = bind_handlers(loader);
    if (!err || err->code != SXT_E_NOT_FOUND)
        return err;
    sxt_error_destroy(err); // It is for another kind of trace.
    loader->models->bindings.count = bindings;
    return NULL;
}

static struct sxt_error *load_annotation(struct model_loader *loader, const struct sxt_event_class *cls,
                                         const char *text)
{
    struct sxt_statement *statements = NULL, **tail = &statements;
    memset(loader->classes, 0, loader->set->class_count);
    loader->classes[cls->index] = true;
    struct sxt_error *err = sxt_parse_statements(loader->source, (struct sxt_origin){.text = text}, &tail);
    if (!err && !(err = bind_classes(loader, statements, (struct sxt_transition){0})))
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text name = {0};
    sxt_printable(&name, sxt_str(cls->name));
    return sxt_error_wrap(err,
                          "the trace's own model is not used: the annotation of %s is wrong at column %zu",
                          sxt_text_string(&name), (size_t)SXT_MAX(err->column, 1));
}

static struct sxt_error *load_class_annotation(struct model_loader *loader, const struct sxt_event_class *cls)
{
    // A converter may keep both forms, and they must not count twice.
    if (cls->statements)
        return load_annotation(loader, cls, cls->statements);
    size_t scheme = strlen(ANNOTATION_SCHEME);
    bool in_uri = cls->emf_uri && strncmp(cls->emf_uri, ANNOTATION_SCHEME, scheme) == 0;
    return in_uri ? load_annotation(loader, cls, cls->emf_uri + scheme) : NULL;
}

// One bad annotation discards all of its trace's: the rest alone would give wrong values.
static struct sxt_error *load_annotations(struct model_loader *loader, const struct sxt_trace *trace)
{
    size_t bindings = loader->models->bindings.count;
    SXT_TRY(start_source(loader));
    struct sxt_error *err = NULL;
    for (size_t i = 0; !err && i < trace->class_count; i++)
        err = load_class_annotation(loader, trace->classes[i]);
    if (!err || err->code == SXT_E_NO_MEMORY)
        return err;
    loader->models->bindings.count = bindings;
    SXT_AUTO(sxt_text) struct sxt_text file = {0};
    sxt_text_printf(&file, "%s/metadata", trace->path);
    sxt_say_error(
        loader->monitor, SXT_WARNING,
        sxt_damage_rename(loader->set->damage, sxt_error_at_line(err, sxt_text_string(&file), 0, 0)));
    return NULL;
}

struct sxt_error *sxt_models_load(const struct sxt_set *set, const char *const *files, size_t count,
                                  struct sxt_models **ret)
{
    SXT_AUTO(sxt_models) struct sxt_models *models = SXT_TRY_ALLOC(calloc(1, sizeof(*models)));
    SXT_AUTO_FREE bool *classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(*classes)));
    models->set = set;
    struct model_loader loader = {.models = models, .set = set, .classes = classes};
    uint64_t hash = 1;
    for (size_t i = 0; i < count; i++)
        hash = sxt_hash_bytes(files[i], strlen(files[i]), hash);
    loader.monitor =
        set->state && atomic_exchange(&set->state->warned_of, hash) == hash ? NULL : set->monitor;
    for (size_t i = 0; i < count; i++)
        SXT_TRY(load_file(&loader, files[i]));
    for (size_t i = 0; !count && sxt_builtin_models[i].name; i++)
        SXT_TRY(load_builtin(&loader, &sxt_builtin_models[i]));
    for (size_t i = 0; !count && i < set->trace_count; i++)
        SXT_TRY(load_annotations(&loader, &set->traces[i]));
    *ret = SXT_TAKE(models);
    return NULL;
}

static bool may_write(const struct sxt_statement *statement, const char *name)
{
    for (; statement; statement = statement->next) {
        if (statement->verb == SXT_VERB_IF) {
            if (may_write(statement->then, name) || may_write(statement->otherwise, name))
                return true;
            continue;
        }
        if (!statement->target)
            continue;
        const struct sxt_syntax *top = statement->target->attribute.parts[0];
        if (!name || top->kind != SXT_SYNTAX_CONSTANT ||
            (top->value.kind == SXT_STRING && sxt_str_equal(top->value.s, sxt_str(name))))
            return true;
    }
    return false;
}

bool sxt_models_write(const struct sxt_models *models, const struct sxt_host *host, const char *name)
{
    return SXT_FIND(binding, models->bindings.items, models->bindings.count,
                    binding->host == host && may_write(binding->statements, name));
}

static bool has_verb(const struct sxt_statement *statement, enum sxt_verb first, enum sxt_verb last)
{
    for (; statement; statement = statement->next) {
        enum sxt_verb verb = statement->call ? SXT_VERB_BEGIN : statement->verb;
        if ((verb >= first && verb <= last) || has_verb(statement->then, first, last) ||
            has_verb(statement->otherwise, first, last))
            return true;
    }
    return false;
}

// Every event that a machine sees may bear on its segments.
static bool makes_segments(const struct sxt_transition *transition)
{
    return transition->machine && transition->machine->makes_segments &&
           (!transition->machine->has_preconditions || transition->from == SXT_PRECONDITION);
}

static bool mark_classes(const struct sxt_models *models, const struct sxt_host *host, enum sxt_verb first,
                         enum sxt_verb last, bool *classes)
{
    bool any = false;
    SXT_EACH(binding, &models->bindings) {
        bool declares =
            binding->host == host && (has_verb(binding->statements, first, last) ||
                                      (first == SXT_VERB_BEGIN && makes_segments(&binding->transition)));
        if (declares && classes)
            classes[binding->cls->index] = true;
        any |= declares;
    }
    return any;
}

bool sxt_models_mark_span_classes(const struct sxt_models *models, const struct sxt_host *host, bool *classes)
{
    return mark_classes(models, host, SXT_VERB_BEGIN, SXT_VERB_SPAN, classes);
}

bool sxt_models_mark_message_classes(const struct sxt_models *models, const struct sxt_host *host,
                                     bool *classes)
{
    return mark_classes(models, host, SXT_VERB_SEND, SXT_VERB_RECEIVE, classes);
}

void sxt_models_key(const struct sxt_models *models, struct sxt_cache_key *key)
{
    sxt_cache_key_add(key, &(uint32_t){SEMANTICS_VERSION}, sizeof(uint32_t));
    for (size_t i = 0; i < models->sources.count; i++) {
        struct sxt_str text = models->sources.items[i].text;
        if (text.length)
            sxt_cache_key_add(key, text.data, text.length);
    }
    // What a pattern matches, and whether a built-in model applies, can depend on the other hosts of the set.
    for (size_t i = 0; i < models->bindings.count; i++) {
        const char *name = models->bindings.items[i].cls->name;
        sxt_cache_key_add(key, name, strlen(name));
    }
}
