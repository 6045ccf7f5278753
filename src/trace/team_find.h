// team_find.h: finds traces as a team. Peers may share a file system, have a disk each, or anything between.
// All end up with the same folders and their metadata, so that they agree on hosts, traces and classes. The
// files of a folder are known only to those that see it.
#pragma once

#include "ctf/metadata_cache.h"
#include "trace/find.h"

// What the peers told each other. A zeroed one is empty.
struct sxt_team_folders {
    struct sxt_text folders;
    struct sxt_interner blocks; // Of metadata.
    struct sxt_map block_by_hash;
};

void sxt_team_folders_deinit(struct sxt_team_folders *store);
SXT_DEFINE_AUTO_VALUE(sxt_team_folders)

// As sxt_find_traces, but collective. A path need only exist for one peer. The folders borrow from `store`.
SXT_MUST_USE struct sxt_error *sxt_team_find_traces(struct sxt_set *set, const char *const *paths,
                                                    size_t count, const char *metadata,
                                                    struct sxt_team_folders *store,
                                                    struct sxt_folder_list *folders);

// Gives what reading and parsing the folder's metadata file would have.
SXT_MUST_USE struct sxt_error *sxt_team_parse_metadata(struct sxt_metadata_cache *cache,
                                                       const struct sxt_folder *folder,
                                                       struct sxt_monitor *monitor,
                                                       struct sxt_trace_class **ret);
