// event_json.h: an event's payload or contexts as one JSON object, the same as sxt_walk_json would write.
// The text between the values is made once for each class, when it is first met. One thread at a time.
#pragma once

#include "ctf/walk.h"
#include "trace/set.h"

// Zeroed is ready.
struct sxt_event_json {
    struct sxt_json_member **members; // By class index, then by scope.
    struct sxt_text text;
    struct sxt_arena arena;
};

// Leaves in `json->text` the members of the scopes from `first` to `last`.
SXT_MUST_USE struct sxt_error *sxt_event_json_write(struct sxt_event_json *json, const struct sxt_set *set,
                                                    const struct sxt_event *event, enum sxt_scope first,
                                                    enum sxt_scope last);
void sxt_event_json_deinit(struct sxt_event_json *json);
