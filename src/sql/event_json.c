#include "sql/event_json.h"

#include "base/digits.h"
#include "base/escape.h"

enum { SHORT_KEY = 32 }; // Copying a constant length needs no call.

struct sxt_json_member {
    const char *key; // `,"name":`, with at least SHORT_KEY readable bytes.
    size_t length;
};

static struct sxt_error *make_members(struct sxt_arena *arena, const struct sxt_field_class *root,
                                      struct sxt_json_member **ret)
{
    struct sxt_json_member *members = SXT_TRY_NEW_ARRAY(arena, struct sxt_json_member, root->child_count);
    for (uint32_t i = 0; i < root->child_count; i++) {
        SXT_AUTO(sxt_text) struct sxt_text key = {0};
        sxt_text_char(&key, ',');
        sxt_json_string(&key, sxt_str(root->children[i].name));
        sxt_text_char(&key, ':');
        members[i].length = key.length;
        sxt_text_repeat(&key, ' ', SHORT_KEY);
        if (key.failed || !(members[i].key = sxt_arena_copy(arena, key.data, key.length)))
            return sxt_no_memory();
    }
    *ret = members;
    return NULL;
}

static void add_member(struct sxt_walk *walk, const struct sxt_field_class *field,
                       const struct sxt_json_member *member, struct sxt_text *out)
{
    char *at = sxt_text_reserve(out, member->length + SHORT_KEY + SXT_DIGITS_ROOM);
    if (!at)
        return;
    memcpy(at, member->key, SHORT_KEY);
    if (SXT_UNLIKELY(member->length > SHORT_KEY))
        memcpy(at, member->key, member->length);
    at += member->length;
    if (sxt_field_is_integer(field)) {
        uint64_t value = sxt_walk_integer(walk, field);
        sxt_text_commit(out, field->kind == SXT_FIELD_SIGNED ? sxt_put_i64(at, (int64_t)value)
                                                             : sxt_put_u64(at, value));
        return;
    }
    sxt_text_commit(out, at);
    if (field->kind == SXT_FIELD_STRING && field->encoding == SXT_UTF8)
        sxt_json_string(out, sxt_walk_text(walk, field, NULL));
    else
        sxt_walk_json(walk, field, out);
}

struct sxt_error *sxt_event_json_write(struct sxt_event_json *json, const struct sxt_set *set,
                                       const struct sxt_event *event, enum sxt_scope first,
                                       enum sxt_scope last)
{
    if (!json->members)
        json->members =
            SXT_TRY_NEW_ARRAY(&json->arena, struct sxt_json_member *, set->class_count * SXT_SCOPE_COUNT);
    struct sxt_text *out = &json->text;
    out->length = 0;
    for (enum sxt_scope scope = first; scope <= last; scope++) {
        const struct sxt_field_class *root = sxt_scope_root(event->cls, scope);
        if (!root || !root->child_count)
            continue;
        struct sxt_json_member **members =
            &json->members[(size_t)event->cls->index * SXT_SCOPE_COUNT + scope];
        if (!*members)
            SXT_TRY(make_members(&json->arena, root, members));
        struct sxt_walk walk;
        sxt_walk_start(&walk, event, scope);
        sxt_walk_struct(&walk, root);
        for (uint32_t i = 0; i < root->child_count; i++)
            add_member(&walk, &root->children[i], &(*members)[i], out);
    }
    if (out->length)
        out->data[0] = '{'; // In place of the first comma.
    else
        sxt_text_char(out, '{');
    sxt_text_char(out, '}');
    return sxt_text_error(out);
}

void sxt_event_json_deinit(struct sxt_event_json *json)
{
    sxt_text_deinit(&json->text);
    sxt_arena_deinit(&json->arena);
}
