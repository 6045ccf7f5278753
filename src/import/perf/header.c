#include "import/perf/header.h"

#include <dirent.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"

// The header: the magic, its own size, an attr's size, an offset and a size each for the attrs, the records
// and what is no longer used, and a bit for each feature.
enum { HEADER_SIZE = 8, ATTR_SIZE = 16, ATTRS = 24, DATA = 40, FEATURES = 72, HEADER_BYTES = 104 };
enum { PIPE_HEADER_BYTES = 16, SECTION_BYTES = 16, LONGEST_NAME = 1024 };

bool sxt_perf_has_magic(struct sxt_str head)
{
    return sxt_str_starts(head, "PERFILE2") || sxt_str_starts(head, "2ELIFREP") ||
           sxt_str_starts(head, "PERFFILE");
}

static struct sxt_byte_source part_of(const struct sxt_perf_recording *recording,
                                      const struct sxt_perf_file *file, uint64_t offset, uint64_t size)
{
    offset = SXT_MIN(offset, (uint64_t)INT64_MAX / 2);
    return (struct sxt_byte_source){.fd = file->fd,
                                    .path = file->path,
                                    .at = offset,
                                    .end = offset + SXT_MIN(size, (uint64_t)INT64_MAX / 2),
                                    .big_endian = recording->big_endian};
}

static struct sxt_byte_source section_at(const struct sxt_perf_recording *recording, const char *entry)
{
    return part_of(recording, recording->files.items, sxt_perf_u64(recording, entry),
                   sxt_perf_u64(recording, entry + 8));
}

static struct sxt_error *keep_name(struct sxt_perf_recording *recording, struct sxt_str padded,
                                   const char **ret)
{
    size_t length = strnlen(padded.data, SXT_MIN(padded.length, (size_t)LONGEST_NAME));
    if (length && !(*ret && sxt_str_equal(sxt_str(*ret), (struct sxt_str){padded.data, length})))
        *ret = SXT_TRY_ALLOC(sxt_arena_copy(&recording->arena, padded.data, length));
    return NULL;
}

static struct sxt_error *read_name(struct sxt_perf_recording *recording, struct sxt_byte_source *source,
                                   const char **ret)
{
    struct sxt_str padded;
    SXT_TRY(sxt_source_block(source, 4, &padded));
    return keep_name(recording, padded, ret);
}

// After its head, such a record has a pid, 20 bytes for the id, its size, and the path.
static struct sxt_error *read_build_id(struct sxt_perf_recording *recording, struct sxt_byte_source *source)
{
    enum { ID = 4, ID_BYTES = 20, PATH = 28 };
    struct sxt_str bytes;
    SXT_TRY(sxt_source_bytes(source, SXT_PERF_HEAD_BYTES, &bytes));
    struct sxt_perf_record record = sxt_perf_record_at(recording, (const uint8_t *)bytes.data);
    if (record.size <= SXT_PERF_HEAD_BYTES + PATH)
        return sxt_source_blame(source, sxt_fail(SXT_E_CORRUPT, "a build id is damaged"));
    SXT_TRY(sxt_source_bytes(source, record.size - SXT_PERF_HEAD_BYTES, &bytes));
    size_t length = ID_BYTES;
    if (record.misc & SXT_PERF_MISC_BUILD_ID_SIZE)
        length = SXT_MIN(length, (uint8_t)bytes.data[ID + ID_BYTES]);
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return NULL;
    uint32_t index;
    struct sxt_str path = {bytes.data + PATH, strnlen(bytes.data + PATH, bytes.length - PATH)};
    SXT_TRY(sxt_intern(&recording->binaries, path, &index));
    SXT_TRY(SXT_REACH(&recording->build_ids, index));
    recording->build_ids.items[index] =
        (struct sxt_str){SXT_TRY_ALLOC(sxt_arena_copy(&recording->arena, bytes.data + ID, length)), length};
    return NULL;
}

static struct sxt_error *read_event_names(struct sxt_perf_recording *recording,
                                          struct sxt_byte_source *source)
{
    uint64_t count, attr_size, id_count;
    SXT_TRY(sxt_source_number(source, 4, &count));
    SXT_TRY(sxt_source_number(source, 4, &attr_size));
    for (size_t i = 0; i < SXT_MIN(count, recording->attrs.count); i++) {
        const char *name = NULL;
        struct sxt_str ids;
        source->at += attr_size;
        SXT_TRY(sxt_source_number(source, 4, &id_count));
        SXT_TRY(read_name(recording, source, &name));
        SXT_TRY(sxt_source_bytes(source, 8 * id_count, &ids));
        const struct sxt_perf_id *id =
            id_count ? sxt_perf_find_id(recording, sxt_perf_u64(recording, ids.data)) : NULL;
        recording->attrs.items[id ? id->attr : i].name = name;
    }
    return NULL;
}

static struct sxt_error *read_groups(struct sxt_perf_recording *recording, struct sxt_byte_source *source)
{
    uint64_t count, leader, members;
    SXT_TRY(sxt_source_number(source, 4, &count));
    for (count = SXT_MIN(count, recording->attrs.count); count; count--) {
        struct sxt_str name;
        SXT_TRY(sxt_source_block(source, 4, &name));
        SXT_TRY(sxt_source_number(source, 4, &leader));
        SXT_TRY(sxt_source_number(source, 4, &members));
        // If one member counts events for each branch, the leader's branches have those counts.
        struct sxt_perf_attr *attrs = recording->attrs.items;
        for (uint64_t i = leader + 1; i < SXT_MIN(leader + members, recording->attrs.count); i++)
            attrs[leader].branch_type |= attrs[i].branch_type & SXT_PERF_BRANCH_COUNTERS;
    }
    return NULL;
}

static struct sxt_error *read_clock(struct sxt_perf_recording *recording, struct sxt_byte_source *source)
{
    enum { VERSION = 0, WALL_TIME = 8, OWN_TIME = 16, BYTES = 24 };
    struct sxt_str bytes;
    SXT_TRY(sxt_source_bytes(source, BYTES, &bytes));
    uint64_t wall = sxt_perf_u64(recording, bytes.data + WALL_TIME),
             own = sxt_perf_u64(recording, bytes.data + OWN_TIME);
    recording->has_wall_time = sxt_perf_u32(recording, bytes.data + VERSION) == 1 &&
                               wall < SXT_PERF_TIME_LIMIT && own < SXT_PERF_TIME_LIMIT;
    recording->wall_offset = (sxt_i128)wall - own;
    return NULL;
}

static struct sxt_error *read_feature(struct sxt_perf_recording *recording, uint64_t feature,
                                      struct sxt_byte_source *source)
{
    switch (feature) {
    case SXT_PERF_FEATURE_TRACING_DATA:
        return sxt_tracing_data_read(&recording->tracing, source);
    case SXT_PERF_FEATURE_BUILD_ID:
        while (source->at < source->end)
            SXT_TRY(read_build_id(recording, source));
        return NULL;
    case SXT_PERF_FEATURE_HOSTNAME:
        return read_name(recording, source, &recording->hostname);
    case SXT_PERF_FEATURE_RELEASE:
        return read_name(recording, source, &recording->release);
    case SXT_PERF_FEATURE_ARCHITECTURE:
        return read_name(recording, source, &recording->architecture);
    case SXT_PERF_FEATURE_EVENT_DESC:
        return read_event_names(recording, source);
    case SXT_PERF_FEATURE_GROUP_DESC:
        return read_groups(recording, source);
    case SXT_PERF_FEATURE_CLOCK_DATA:
        return read_clock(recording, source);
    default:
        return NULL;
    }
}

// A part that is past a limit is as good as damaged: the records can do without it.
static struct sxt_error *salvage_feature(struct sxt_perf_recording *recording, uint64_t feature,
                                         struct sxt_byte_source *source)
{
    struct sxt_error *err = source->at < source->end ? read_feature(recording, feature, source) : NULL;
    if (err && err->code == SXT_E_LIMIT)
        err->code = SXT_E_CORRUPT;
    return err ? sxt_perf_complain(recording, sxt_error_wrap(err, "part of perf's header is lost")) : NULL;
}

static struct sxt_error *read_attr_record(struct sxt_perf_recording *recording,
                                          struct sxt_byte_source *source)
{
    uint64_t size;
    struct sxt_str attr, ids;
    source->at += offsetof(struct perf_event_attr, size);
    SXT_TRY(sxt_source_number(source, 4, &size));
    source->at = SXT_PERF_HEAD_BYTES;
    SXT_TRY(sxt_source_bytes(source, SXT_MAX(size, (uint64_t)PERF_ATTR_SIZE_VER0), &attr));
    SXT_TRY(sxt_source_bytes(source, source->end - source->at, &ids));
    return sxt_perf_add_attr(recording, attr, ids);
}

static struct sxt_error *read_id_index(struct sxt_perf_recording *recording, struct sxt_byte_source *source)
{
    enum { CPU = 16, ENTRY_BYTES = 32 };
    uint64_t count;
    SXT_TRY(sxt_source_number(source, 8, &count));
    for (struct sxt_str entry; count; count--) {
        SXT_TRY(sxt_source_bytes(source, ENTRY_BYTES, &entry));
        struct sxt_perf_id *id = sxt_perf_find_id(recording, sxt_perf_u64(recording, entry.data));
        if (id)
            id->cpu = (int32_t)sxt_perf_u64(recording, entry.data + CPU);
    }
    return NULL;
}

static struct sxt_error *read_update(struct sxt_perf_recording *recording, struct sxt_byte_source *source)
{
    enum { NAME = 2 };
    uint64_t what, number;
    struct sxt_str value;
    SXT_TRY(sxt_source_number(source, 8, &what));
    SXT_TRY(sxt_source_number(source, 8, &number));
    SXT_TRY(sxt_source_bytes(source, source->end - source->at, &value));
    const struct sxt_perf_id *id = sxt_perf_find_id(recording, number);
    if (what != NAME || (!id && recording->attrs.count != 1))
        return NULL;
    return keep_name(recording, value, &recording->attrs.items[id ? id->attr : 0].name);
}

struct sxt_error *sxt_perf_read_own_record(struct sxt_perf_recording *recording,
                                           struct sxt_perf_record record, const struct sxt_perf_file *file,
                                           uint64_t offset, uint64_t *trailing)
{
    struct sxt_byte_source source = {(const char *)record.bytes, .path = file->path,
                                     .at = SXT_PERF_HEAD_BYTES,  .end = record.size,
                                     .origin = offset,           .big_endian = recording->big_endian};
    uint64_t number;
    *trailing = 0;
    switch (record.type) {
    case SXT_PERF_ATTR:
        return recording->piped ? read_attr_record(recording, &source) : NULL;
    case SXT_PERF_TRACING_DATA: {
        SXT_TRY(sxt_source_number(&source, 4, trailing));
        SXT_AUTO(sxt_byte_source)
        struct sxt_byte_source data = part_of(recording, file, offset + record.size, *trailing);
        return salvage_feature(recording, SXT_PERF_FEATURE_TRACING_DATA, &data);
    }
    case SXT_PERF_BUILD_ID:
        source.at = 0;
        return read_build_id(recording, &source);
    case SXT_PERF_ID_INDEX:
        return read_id_index(recording, &source);
    case SXT_PERF_AUXTRACE:
        recording->has_hardware_trace = true;
        return sxt_source_number(&source, 8, trailing);
    case SXT_PERF_THREAD_MAP: // After a count, the first thread's id.
        source.at += 8;
        SXT_TRY(sxt_source_number(&source, 8, &number));
        recording->follows_threads = (int32_t)number > 0;
        return NULL;
    case SXT_PERF_STAT:
        recording->has_counts = true;
        return NULL;
    case SXT_PERF_EVENT_UPDATE:
        return read_update(recording, &source);
    case SXT_PERF_FEATURE:
        SXT_TRY(sxt_source_number(&source, 8, &number));
        return salvage_feature(recording, number, &source);
    default:
        return NULL;
    }
}

static struct sxt_error *read_attrs(struct sxt_perf_recording *recording, const char *header)
{
    SXT_AUTO(sxt_byte_source) struct sxt_byte_source source = section_at(recording, header + ATTRS);
    uint64_t size = sxt_perf_u64(recording, header + ATTR_SIZE);
    if (size < PERF_ATTR_SIZE_VER0 + SECTION_BYTES || source.at == source.end)
        return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "it does not say what was recorded"), source.path,
                                   ATTR_SIZE);
    while (source.at < source.end) {
        struct sxt_str attr, ids;
        SXT_TRY(sxt_source_bytes(&source, size, &attr));
        attr.length -= SECTION_BYTES;
        SXT_AUTO(sxt_byte_source)
        struct sxt_byte_source list = section_at(recording, attr.data + attr.length);
        SXT_TRY(sxt_source_bytes(&list, list.end - list.at, &ids));
        SXT_TRY(sxt_perf_add_attr(recording, attr, ids));
    }
    return NULL;
}

// The bits are in the recorder's longs. Nearly every file has a host name, which tells how wide those were.
static bool has_feature(const struct sxt_perf_recording *recording, const char *header, unsigned feature)
{
    const char *bits = header + FEATURES;
    if (sxt_perf_u32(recording, bits) >> SXT_PERF_FEATURE_HOSTNAME & 1 &&
        !(sxt_perf_u64(recording, bits) >> SXT_PERF_FEATURE_HOSTNAME & 1))
        return sxt_perf_u32(recording, bits + (size_t)feature / 32 * 4) >> feature % 32 & 1;
    return sxt_perf_u64(recording, bits + (size_t)feature / 64 * 8) >> feature % 64 & 1;
}

static struct sxt_error *read_features(struct sxt_perf_recording *recording, const char *header)
{
    const struct sxt_perf_file *file = recording->files.items;
    SXT_AUTO(sxt_byte_source) struct sxt_byte_source table = part_of(recording, file, file->end, UINT64_MAX);
    for (unsigned feature = 0; feature < SXT_PERF_FEATURE_LIMIT; feature++) {
        if (!has_feature(recording, header, feature))
            continue;
        struct sxt_str entry;
        struct sxt_error *err = sxt_source_bytes(&table, SECTION_BYTES, &entry);
        if (err)
            return sxt_perf_complain(recording, sxt_error_wrap(err, "part of perf's header is lost"));
        SXT_AUTO(sxt_byte_source) struct sxt_byte_source section = section_at(recording, entry.data);
        SXT_TRY(salvage_feature(recording, feature, &section));
    }
    return NULL;
}

static struct sxt_error *add_file(void *context, const char *path)
{
    struct sxt_perf_recording *recording = context;
    struct sxt_perf_file file = {.path = SXT_TRY_ALLOC(sxt_arena_string(&recording->arena, path))};
    SXT_TRY(SXT_RESERVE(&recording->files, recording->files.count + 1));
    SXT_TRY(sxt_file_open(path, &file.fd, &file.end));
    return SXT_PUSH(&recording->files, file);
}

static bool is_numbered(const char *name, const char *stem)
{
    size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && name[length] &&
           !name[length + strspn(name + length, "0123456789")];
}

static int is_part(const struct dirent *entry)
{
    return is_numbered(entry->d_name, "data.");
}

static int is_piece(const struct dirent *entry)
{
    return is_numbered(entry->d_name, SXT_PERF_PIECE);
}

char *sxt_perf_saved_state_of(const char *path)
{
    char *state = sxt_saved_state_beside(path);
    if (state && (!sxt_is(sxt_file_name(path), SXT_PERF_FILE) || access(state, F_OK) != 0))
        *state = '\0';
    return state;
}

struct sxt_error *sxt_perf_read_saved_state(struct sxt_perf_recording *recording)
{
    SXT_AUTO_FREE char *path = SXT_TRY_ALLOC(sxt_perf_saved_state_of(recording->conversion->path));
    const struct sxt_saved_state *saved = &recording->saved;
    SXT_TRY(*path ? sxt_perf_complain(recording, sxt_saved_state_read(&recording->saved, path)) : NULL);
    recording->hostname = saved->hostname ? saved->hostname : recording->hostname;
    const struct sxt_perf_attr *attr = recording->attrs.items;
    if (saved->has_clocks && attr && attr->flags & SXT_PERF_USE_CLOCKID && attr->clock == CLOCK_MONOTONIC) {
        recording->has_wall_time = true;
        recording->wall_offset = saved->wall_offset;
    }
    return NULL;
}

struct sxt_error *sxt_perf_visit_parts(const char *path, sxt_perf_path_fn *visit, void *context)
{
    SXT_AUTO_FREE char *state = SXT_TRY_ALLOC(sxt_perf_saved_state_of(path));
    if (!*state && strcmp(sxt_file_name(path), "data") != 0)
        return NULL;
    SXT_AUTO_FREE char *folder = SXT_TRY_ALLOC(strndup(path, (size_t)(sxt_file_name(path) - path)));
    SXT_AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(*folder ? folder : ".", &entries, *state ? is_piece : is_part, versionsort);
    struct sxt_error *err = count < 0 ? sxt_fail_errno(folder, "list the folder") : NULL;
    for (int i = 0; i < count; i++) {
        SXT_AUTO(sxt_text) struct sxt_text part = {0};
        sxt_text_printf(&part, "%s%s", folder, entries[i]->d_name);
        const char *name = sxt_text_string(&part);
        err = err ? err : sxt_text_error(&part);
        err = err ? err : visit(context, name);
        free(entries[i]);
    }
    return err;
}

static struct sxt_error *add_parts(struct sxt_perf_recording *recording)
{
    const char *path = recording->files.items->path;
    SXT_TRY(sxt_perf_visit_parts(path, add_file, recording));
    if (recording->files.count > 1)
        return NULL;
    struct sxt_error *err = sxt_fail(SXT_E_CORRUPT, "the samples are missing: perf put them in other files");
    return sxt_perf_complain(recording,
                             sxt_error_hint(sxt_error_at_offset(err, path, SXT_NO_OFFSET),
                                            "give the whole folder, with the files data, data.0 and so on"));
}

// perf writes the size of the records, and the features, when it stops.
static struct sxt_error *report_cut(struct sxt_perf_recording *recording, uint64_t expected)
{
    const struct sxt_perf_file *file = recording->files.items;
    recording->cut = true;
    struct sxt_error *err =
        expected
            ? sxt_fail(SXT_E_CORRUPT, "the file is cut short: its records should end at byte %" PRIu64,
                       expected)
            : sxt_error_hint(sxt_fail(SXT_E_CORRUPT, "perf was killed before it finished the file, or is "
                                                     "still writing it"),
                             "stop perf with SIGINT or SIGTERM; or record with `-o - >FILE`, which "
                             "survives a kill");
    return sxt_perf_complain(recording, sxt_error_at_offset(err, file->path, file->end));
}

static struct sxt_error *read_file_header(struct sxt_perf_recording *recording, uint64_t size)
{
    struct sxt_perf_file *file = recording->files.items;
    SXT_AUTO(sxt_byte_source) struct sxt_byte_source source = part_of(recording, file, 0, file->end);
    if (size < FEATURES)
        return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "it claims a size of %" PRIu64 " bytes", size),
                                   file->path, HEADER_SIZE);
    char header[HEADER_BYTES] = {0};
    struct sxt_str bytes;
    SXT_TRY(sxt_source_bytes(&source, SXT_MIN(size, sizeof(header)), &bytes));
    memcpy(header, bytes.data, bytes.length);
    SXT_TRY(read_attrs(recording, header));
    struct sxt_byte_source data = section_at(recording, header + DATA);
    file->begin = SXT_MIN(data.at, file->end);
    if (data.at == data.end || data.end > file->end) {
        SXT_TRY(report_cut(recording, data.at == data.end ? 0 : data.end));
    } else {
        file->end = data.end;
        SXT_TRY(read_features(recording, header));
    }
    return has_feature(recording, header, SXT_PERF_FEATURE_DIR_FORMAT) ? add_parts(recording) : NULL;
}

static struct sxt_error *read_either_header(struct sxt_perf_recording *recording)
{
    struct sxt_perf_file *file = recording->files.items;
    SXT_AUTO(sxt_byte_source) struct sxt_byte_source source = part_of(recording, file, 0, file->end);
    struct sxt_str start;
    SXT_TRY(sxt_source_bytes(&source, PIPE_HEADER_BYTES, &start));
    if (!sxt_perf_has_magic(start))
        return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "it is no perf.data"), file->path, 0);
    recording->big_endian = sxt_load_be64(start.data + HEADER_SIZE) < sxt_load_le64(start.data + HEADER_SIZE);
    uint64_t size = sxt_perf_u64(recording, start.data + HEADER_SIZE);
    recording->piped = size == PIPE_HEADER_BYTES;
    file->begin = PIPE_HEADER_BYTES;
    if (!recording->piped)
        return read_file_header(recording, size);
    return sxt_is(sxt_file_name(file->path), SXT_PERF_FILE)
               ? sxt_perf_visit_parts(file->path, add_file, recording)
               : NULL;
}

struct sxt_error *sxt_perf_read_header(struct sxt_perf_recording *recording, const char *path)
{
    SXT_TRY(add_file(recording, path));
    struct sxt_error *err = read_either_header(recording);
    return err ? sxt_error_wrap(err, "cannot read perf's header") : NULL;
}
