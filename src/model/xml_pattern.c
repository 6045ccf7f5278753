#include "model/xml_pattern.h"

#include "base/escape.h"
#include "base/names.h"
#include "model/xml_actions.h"

enum { MAX_STATES = 1000 };

struct fsm_reader {
    struct sxt_provider *provider;
    const struct sxt_element *states[SXT_INITIAL + MAX_STATES]; // By number, from SXT_INITIAL.
    const char *variable; // The one that tells its scenarios apart, once one is found.
};

static const char *id_of(const struct sxt_element *state)
{
    return sxt_element_is(state, "initialState") ? state->name : sxt_element_attribute(state, "id");
}

static const struct sxt_element *child_named(const struct sxt_element *parent, const char *name)
{
    const struct sxt_element *child = parent->first;
    while (child && !sxt_element_is(child, name))
        child = child->next;
    return child;
}

static bool is_state(const struct sxt_element *element)
{
    return sxt_element_is(element, "state") || sxt_element_is(element, "final") ||
           sxt_element_is(element, "abandonState");
}

static struct sxt_error *find_state(struct sxt_provider *provider, const struct sxt_element *fsm,
                                    const struct sxt_element *user, const char *attribute,
                                    const struct sxt_element **ret)
{
    struct sxt_suggestions nearest = {.typed = sxt_element_attribute(user, attribute)};
    if (!*nearest.typed)
        return sxt_xml_fail(provider, user, SXT_E_USAGE, "the attribute %s is missing", attribute);
    size_t visits = 0;
    for (*ret = fsm->first; *ret; *ret = (*ret)->next, visits++) {
        if (is_state(*ret) && sxt_is(id_of(*ret), nearest.typed))
            return sxt_source_spend(provider->source, user->origin, visits / 256);
    }
    for (const struct sxt_element *state = fsm->first; state; state = state->next) {
        if (is_state(state))
            sxt_suggestions_offer(&nearest, id_of(state));
    }
    return sxt_xml_unnamed(provider, user, "state", &nearest);
}

// Of <initial>, only the target counts.
static struct sxt_error *find_initial(struct sxt_provider *provider, const struct sxt_element *fsm,
                                      const struct sxt_element **ret)
{
    const struct sxt_element *initial = child_named(fsm, "initial");
    if ((*ret = child_named(fsm, "initialState")))
        return NULL;
    if (!sxt_element_has(fsm, "initial", ""))
        return find_state(provider, fsm, fsm, "initial", ret);
    if (!initial) {
        *ret = child_named(fsm, "state");
        return *ret ? NULL : sxt_xml_fail(provider, fsm, SXT_E_USAGE, "<%s> has no <state>", fsm->name);
    }
    const struct sxt_element *transition = child_named(initial, "transition");
    if (!transition)
        return sxt_xml_fail(provider, initial, SXT_E_USAGE, "<%s> has no <transition>", initial->name);
    if (SXT_ANY(i, 3, !sxt_element_has(transition, ((const char *[]){"event", "cond", "action"})[i], "")))
        SXT_TRY(sxt_xml_warn(provider, transition, "as in Trace Compass, only the target counts in <%s>",
                             initial->name));
    return find_state(provider, fsm, transition, "target", ret);
}

// A state that has no way out is final.
static struct sxt_error *number_states(struct fsm_reader *reader, const struct sxt_element *fsm)
{
    struct sxt_provider *provider = reader->provider;
    uint32_t *count = &provider->machine->state_count;
    SXT_TRY(find_initial(provider, fsm, &reader->states[SXT_INITIAL]));
    provider->initial = id_of(reader->states[SXT_INITIAL]);
    *count = SXT_INITIAL + 1;
    for (const struct sxt_element *child = fsm->first; child; child = child->next) {
        if (!is_state(child))
            continue;
        const struct sxt_element *first = NULL;
        SXT_TRY(find_state(provider, fsm, child, "id", &first));
        if (first != child)
            return sxt_xml_fail(provider, child, SXT_E_USAGE, "two states are named \"%s\"", id_of(child));
        if (child == reader->states[SXT_INITIAL] || !child_named(child, "transition"))
            continue;
        if (*count == SXT_COUNT(reader->states))
            return sxt_xml_fail(provider, child, SXT_E_LIMIT, "too many states in <%s>", fsm->name);
        reader->states[(*count)++] = child;
    }
    return NULL;
}

static uint32_t number_of(const struct fsm_reader *reader, const struct sxt_element *state)
{
    for (uint32_t number = SXT_INITIAL; number < reader->provider->machine->state_count; number++) {
        if (reader->states[number] == state)
            return number;
    }
    return SXT_FINAL;
}

// False only if it is sure not to.
static bool may_read_scenario(const struct sxt_syntax *node)
{
    if (node->kind != SXT_SYNTAX_ATTRIBUTE)
        return node->kind > SXT_SYNTAX_ATTRIBUTE;
    return node->attribute.reading == SXT_READ_SLOT || node->attribute.reading == SXT_READ_BIRTH ||
           SXT_ANY(i, node->attribute.count, may_read_scenario(node->attribute.parts[i]));
}

static bool offer_key(struct fsm_reader *reader, const struct sxt_syntax *variable,
                      const struct sxt_syntax *wanted, struct sxt_transition *ret)
{
    const char *name = sxt_xml_variable_name(variable);
    if (!name || !sxt_is(reader->variable ?: name, name) || may_read_scenario(wanted) ||
        wanted->kind == SXT_SYNTAX_CONSTANT)
        return false;
    reader->variable = name;
    ret->variable = variable;
    ret->wanted = wanted;
    return true;
}

static bool find_key(struct fsm_reader *reader, const struct sxt_syntax *condition,
                     struct sxt_transition *ret)
{
    if (condition->kind != SXT_SYNTAX_BINARY)
        return false;
    if (condition->op == SXT_OP_AND)
        return find_key(reader, condition->left, ret) || find_key(reader, condition->right, ret);
    return condition->op == SXT_OP_EQUAL && (offer_key(reader, condition->left, condition->right, ret) ||
                                             offer_key(reader, condition->right, condition->left, ret));
}

// All the tests that `cond` lists.
static struct sxt_error *read_condition(struct fsm_reader *reader, const struct sxt_element *transition,
                                        struct sxt_statement *ret, struct sxt_transition *keyed)
{
    struct sxt_provider *provider = reader->provider;
    char *rest;
    SXT_TRY(sxt_xml_list(provider, transition, "cond", &rest));
    SXT_TRY(sxt_xml_constant(provider, transition, sxt_bool(true), &ret->value));
    while (rest && *rest) {
        const struct sxt_element *test;
        SXT_TRY(sxt_xml_find_named(provider, transition, "test", strsep(&rest, ":"), &test));
        if (!sxt_element_is(test->first, "if") || test->first->next)
            return sxt_xml_fail(provider, test, SXT_E_USAGE, "expected one <if> in <%s>", test->name);
        const struct sxt_syntax *next;
        SXT_TRY(sxt_xml_test(provider, test->first, &next));
        if (keyed && !keyed->test && find_key(reader, next, keyed))
            keyed->test = test;
        SXT_TRY(sxt_xml_operation(provider, transition, SXT_OP_AND, ret->value, next, &ret->value));
    }
    return sxt_xml_take_origin(provider, transition, &ret->origin);
}

// Trace Compass makes a regular expression of each name, so some files write `.*` for `*`.
static void drop_dots(char *pattern)
{
    char *out = pattern;
    for (; *pattern; pattern++) {
        if (pattern[0] != '.' || pattern[1] != '*')
            *out++ = *pattern;
    }
    *out = '\0';
}

static struct sxt_error *add_handlers(struct sxt_provider *provider, const struct sxt_element *element,
                                      struct sxt_statement test, struct sxt_transition transition)
{
    struct sxt_handler handler = {.origin = element->origin, .transition = transition};
    SXT_TRY(sxt_xml_keep(provider, test, &handler.statements));
    char *rest;
    SXT_TRY(sxt_xml_list(provider, element, "event", &rest));
    drop_dots(rest);
    do {
        handler.pattern = *rest ? strsep(&rest, "|") : "*";
        SXT_TRY(sxt_source_add_handler(provider->source, handler));
    } while (rest && *rest);
    return NULL;
}

static struct sxt_error *go(struct sxt_provider *provider, const struct sxt_element *element, uint32_t state,
                            struct sxt_statement ***tail)
{
    struct sxt_statement jump = {.verb = SXT_VERB_GO};
    SXT_TRY(sxt_xml_constant(provider, element, sxt_int(state), &jump.value));
    return sxt_xml_append(provider, element, jump, tail);
}

static struct sxt_error *read_precondition(struct fsm_reader *reader, const struct sxt_element *element)
{
    struct sxt_provider *provider = reader->provider;
    struct sxt_statement test = {.verb = SXT_VERB_IF};
    SXT_TRY(read_condition(reader, element, &test, NULL));
    SXT_TRY(go(provider, element, SXT_INITIAL, &(struct sxt_statement **){&test.then}));
    provider->machine->has_preconditions = true;
    return add_handlers(provider, element, test,
                        (struct sxt_transition){provider->machine, .from = SXT_PRECONDITION});
}

static struct sxt_error *set_variable(struct sxt_provider *provider, const struct sxt_element *element,
                                      const char *const *names, const struct sxt_syntax *value,
                                      struct sxt_statement ***tail)
{
    struct sxt_statement change = {.verb = SXT_VERB_SET, .value = value, .survives_loss = true};
    SXT_TRY(sxt_xml_variable(provider, element, names, &change.target));
    return sxt_xml_append(provider, element, change, tail);
}

// A scenario says where it is, and since when, where Trace Compass has it.
static struct sxt_error *note_move(struct sxt_provider *provider, const struct sxt_element *transition,
                                   const struct sxt_element *target, uint32_t from,
                                   struct sxt_statement ***tail)
{
    const struct sxt_syntax *value;
    if (from == SXT_INITIAL) {
        static const char *const start[] = {"startTime", NULL};
        SXT_TRY(sxt_xml_variable(provider, transition, start, &value));
        SXT_TRY(sxt_xml_first_set(provider, transition, value, &sxt_xml_now, &value));
        SXT_TRY(set_variable(provider, transition, start, value, tail));
    }
    SXT_TRY(sxt_xml_constant(provider, transition, sxt_string(id_of(target)), &value));
    SXT_TRY(set_variable(provider, transition, (const char *[]){"state", NULL}, value, tail));
    if (target == transition->parent)
        return NULL;
    return set_variable(provider, transition, (const char *[]){"state", id_of(target), "startTime", NULL},
                        &sxt_xml_now, tail);
}

static struct sxt_error *read_transition(struct fsm_reader *reader, const struct sxt_element *element,
                                         uint32_t from)
{
    struct sxt_provider *provider = reader->provider;
    const struct sxt_element *state = element->parent, *target = NULL;
    struct sxt_error *err = find_state(provider, state->parent, element, "target", &target);
    if (err && (err->code != SXT_E_USAGE || sxt_element_has(element, "target", "")))
        return err;
    if (err) { // Older versions of Trace Compass load such a file.
        SXT_TRY(sxt_source_warn(provider->source, sxt_expr_advise(err, "a scenario that goes there ends")));
        target = element;
    }
    uint32_t to = number_of(reader, target);
    provider->machine->returns |= to == SXT_INITIAL;

    struct sxt_statement test = {.verb = SXT_VERB_IF}, **tail = &test.then;
    struct sxt_transition transition = {provider->machine, .from = from};
    SXT_TRY(read_condition(reader, element, &test, &transition));
    SXT_TRY(sxt_xml_flag(provider, element, "saveStoredFields", &provider->saves_fields));
    SXT_TRY(sxt_xml_actions(provider, child_named(state, "onexit"), &tail));
    SXT_TRY(sxt_xml_actions(provider, element, &tail));
    SXT_TRY(sxt_xml_stored_fields(provider, element, &tail));
    SXT_TRY(sxt_xml_actions(provider, child_named(target, "onentry"), &tail));
    if (to != SXT_FINAL)
        SXT_TRY(note_move(provider, element, target, from, &tail));
    SXT_TRY(go(provider, element, to, &tail));
    return add_handlers(provider, element, test, transition);
}

// The schema lets a machine and a state hold the same elements, of which Trace Compass reads only some.
static struct sxt_error *check_children(struct sxt_provider *provider, const struct sxt_element *parent)
{
    static const char *const of_states[] = {"transition", "onentry", "onexit"};
    static const char *const of_machines[] = {"precondition", "initial", "initialState"};
    for (const struct sxt_element *child = parent->first; child; child = child->next) {
        bool of_state = SXT_ANY(i, SXT_COUNT(of_states), sxt_element_is(child, of_states[i]));
        if (!of_state && !is_state(child) &&
            !SXT_ANY(i, SXT_COUNT(of_machines), sxt_element_is(child, of_machines[i])))
            return sxt_xml_misplaced(provider, child);
        if (of_state == sxt_element_is(parent, "fsm"))
            SXT_TRY(
                sxt_xml_warn(provider, child, "<%s> has no effect here, as in Trace Compass", child->name));
        else if (is_state(child) || sxt_element_is(child, "initialState"))
            SXT_TRY(check_children(provider, child));
    }
    return NULL;
}

static struct sxt_error *read_fsm(struct sxt_provider *provider, const struct sxt_element *fsm)
{
    struct sxt_fsm *machine = SXT_TRY_NEW(&provider->source->arena, struct sxt_fsm);
    provider->machine = machine;
    provider->scenario = sxt_element_attribute(fsm, "id");
    if (!*provider->scenario)
        return sxt_xml_fail(provider, fsm, SXT_E_USAGE, "<%s> has no id", fsm->name);
    SXT_AUTO(sxt_text) struct sxt_text name = {0};
    sxt_printable(&name, sxt_str(provider->scenario));
    machine->name = SXT_TRY_ALLOC(sxt_arena_string(&provider->source->arena, sxt_text_string(&name)));
    SXT_TRY(sxt_xml_flag(provider, fsm, "multiple", &machine->multiple));
    SXT_TRY(sxt_xml_flag(provider, fsm, "consuming", &machine->consuming));
    machine->multiple |= sxt_element_has(fsm, "multiple", "");
    machine->consuming |= sxt_element_has(fsm, "consuming", "");

    struct fsm_reader reader = {.provider = provider};
    SXT_TRY(check_children(provider, fsm));
    SXT_TRY(number_states(&reader, fsm));
    for (const struct sxt_element *child = fsm->first; child; child = child->next) {
        if (sxt_element_is(child, "precondition"))
            SXT_TRY(read_precondition(&reader, child));
    }
    for (uint32_t from = SXT_INITIAL; from < machine->state_count; from++) {
        for (const struct sxt_element *child = reader.states[from]->first; child; child = child->next) {
            if (sxt_element_is(child, "transition"))
                SXT_TRY(read_transition(&reader, child, from));
        }
    }
    return sxt_text_error(&name);
}

static bool is_listed(const char *list, const char *id)
{
    for (size_t length; *list; list += length + (list[length] == ':')) {
        length = strcspn(list, ":");
        if (sxt_str_equal((struct sxt_str){list, length}, sxt_str(id)))
            return true;
    }
    return false;
}

struct sxt_error *sxt_xml_pattern_handler(struct sxt_provider *provider, const struct sxt_element *element)
{
    provider->handler = element;
    char *rest;
    SXT_TRY(sxt_xml_list(provider, element, "initial", &rest));
    while (rest && *rest) {
        const struct sxt_element *fsm;
        SXT_TRY(sxt_xml_find_named(provider, element, "fsm", strsep(&rest, ":"), &fsm));
    }
    const char *started = sxt_element_attribute(element, "initial");
    for (const struct sxt_element *child = element->first; child; child = child->next) {
        if (sxt_element_is(child, "test") || sxt_element_is(child, "action"))
            continue;
        if (!sxt_element_is(child, "fsm"))
            return sxt_xml_misplaced(provider, child);
        SXT_TRY(sxt_source_spend(provider->source, child->origin, strlen(started) / 256));
        if (!*started || is_listed(started, id_of(child)))
            SXT_TRY(read_fsm(provider, child));
        else
            SXT_TRY(sxt_xml_warn(provider, child, "\"%s\" never runs: the attribute initial leaves it out",
                                 id_of(child)));
    }
    return NULL;
}
