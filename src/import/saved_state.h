// saved_state.h: reads what `sextant record` saved of a machine, beside its recording. docs/recording.md has
// the format. Only what the analyses use is taken.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "import/sideband.h"

#define SXT_STATE_FILE "sextant.state"
#define SXT_STATE_MAGIC "sextant-state"
enum { SXT_STATE_VERSION = 1 };

// A disk's name is in the environment of the converted trace, under this key with its two numbers.
#define SXT_DISK_KEY "disk_%u_%u"

struct sxt_saved_disk {
    unsigned major, minor;
    const char *name;
};

// A zeroed one is empty.
struct sxt_saved_state {
    const char *hostname; // Or NULL.
    bool has_clocks;
    sxt_ns wall_offset; // From CLOCK_MONOTONIC.
    SXT_ARRAY(struct sxt_saved_disk) disks;
    SXT_ARRAY(struct sxt_sideband) records; // The names, mappings and cgroups of the first snapshot.
    struct sxt_text text;
};

void sxt_saved_state_deinit(struct sxt_saved_state *state);
SXT_DEFINE_AUTO_VALUE(sxt_saved_state)

// Where the state beside a file would be. The caller frees it; NULL without memory.
char *sxt_saved_state_beside(const char *path);

// After SXT_E_CORRUPT, `state` has the lines before the bad one.
SXT_MUST_USE struct sxt_error *sxt_saved_state_read(struct sxt_saved_state *state, const char *path);

// Appends a tab and the text, as the file has it.
void sxt_saved_state_add_field(struct sxt_text *out, const char *text);
