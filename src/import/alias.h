// alias.h: second names of event classes. A recorder may give one name to events that mean different things,
// as ftrace does to the markers that begin and end a span. They keep that name, and can be chosen by the
// alias.
#pragma once

#include "ctf/class.h"

// It is kept as the class's model URI.
#define SXT_ALIAS_SCHEME "alias:"

#define SXT_MARKER_BEGIN "marker_begin"               // tgid, name.
#define SXT_MARKER_END "marker_end"                   // Of the thread's latest span.
#define SXT_ASYNC_MARKER_START "async_marker_start"   // tgid, name, cookie.
#define SXT_ASYNC_MARKER_FINISH "async_marker_finish" // The same.
#define SXT_MARKER_COUNTER "marker_counter"           // tgid, name, value.

// The class's alias, or else its name.
static inline const char *sxt_class_alias(const struct sxt_event_class *cls)
{
    bool has_one = cls->emf_uri && sxt_str_starts(sxt_str(cls->emf_uri), SXT_ALIAS_SCHEME);
    return has_one ? cls->emf_uri + strlen(SXT_ALIAS_SCHEME) : cls->name;
}
