// format.h: what an input format provides. Each has a folder here and a line in import.c.
#pragma once

#include "base/cache.h"
#include "base/monitor.h"
#include "base/permissions.h"
#include "ctf/class.h"

enum sxt_likelihood { SXT_IS_NOT, SXT_MAY_BE, SXT_IS };

// One file's conversion.
struct sxt_conversion {
    const char *path;
    uint8_t uuid[16];            // For the trace. It makes each file a host of its own.
    struct sxt_monitor *monitor; // For progress and cancelling.
    struct sxt_monitor *remarks; // For notes and warnings, which are said again whenever the trace is opened.

    // Makes the folder for the trace. Call it once, when the file has proved to be of the format.
    struct sxt_error *(*create_folder)(struct sxt_conversion *conversion, const char **ret);
    // Takes each error that cost part of the input, with its file and place. The trace then serves this run
    // only.
    struct sxt_error *(*note_damage)(struct sxt_conversion *conversion, struct sxt_error *err);
};

struct sxt_input_format {
    const char *name;     // A lower-case word, for the cache.
    unsigned version;     // Raise it whenever a file would convert differently.
    const char *contents; // What such a file holds, for messages.

    // Judges a file by its first bytes, of which there may be none.
    enum sxt_likelihood (*probe)(struct sxt_str head);
    // Writes CTF (ctf/writer.h) with SXT_PRIVATE withheld. A file of another format is SXT_E_NOT_FOUND.
    struct sxt_error *(*convert)(struct sxt_conversion *conversion);
    // Optional. Adds the other files that `convert` would read.
    struct sxt_error *(*add_companions)(const char *path, struct sxt_cache_key *key);

    // Optional, where users also convert into folders of their own: whether a trace came of this format, and
    // what its stream files are called, before a number.
    bool (*made)(const struct sxt_trace_class *trace);
    const char *streams;
};
