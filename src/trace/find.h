// find.h: finds the folders that hold traces, below the paths that a user gave.
#pragma once

#include "trace/set.h"

// A metadata file and the stream files that go with it.
struct sxt_folder {
    const char *path;  // As the user knows it: inside an archive, that is not where its files are.
    const char *below; // Its path below the argument; empty for the argument itself.
    const char *metadata;
    const char **files;
    size_t file_count;
    const char *real_path; // `path` with links resolved, where it is a folder.
    const char *archive;   // That it came in; or NULL.
    const char *source;    // The file that it was imported from; or NULL.

    // Only in a team (team_find.h).
    bool unseen; // This peer cannot see it, so it has no `metadata` and no files.
    uint64_t bytes;
    const struct sxt_team_folders *shared;
    struct sxt_str packed_metadata;
};

struct sxt_folder_list {
    struct sxt_folder *items;
    size_t count, capacity;
};

// Where a path has no CTF below it, the binary recordings there are imported.
// A folder is found once, however many ways lead to it. With `metadata`, a folder of files that has none of
// its own is a trace too, and so is a single stream file. Strings and lists of files go in the set's arena,
// and archives are unpacked for its lifetime. With `failures`, a path that fails leaves its error there, by
// its number, and the search goes on.
SXT_MUST_USE struct sxt_error *sxt_find_traces(struct sxt_set *set, const char *const *paths, size_t count,
                                               const char *metadata, struct sxt_error **failures,
                                               struct sxt_folder_list *folders);

// Passes messages on to the set's monitor, with paths as the user knows them (sxt_damage_show_path).
struct sxt_monitor sxt_monitor_with_shown_paths(const struct sxt_set *set);
