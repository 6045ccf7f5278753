#include "convert/tracks.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "convert/formats.h"
#include "ctf/walk.h"
#include "match/verbs.h"

enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8
};
enum { OWNER_PID = 1, THREAD_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6 };
enum { NOTE_BOOL = 2, NOTE_UINT = 3, NOTE_INT = 4, NOTE_REAL = 5, NOTE_TEXT = 6, NOTE_NAME = 10 };
enum { FLUSH_BYTES = 256 << 10, RECENT_OWNERS = 1 << 16 };

// `kind` is the field of its description that says most about it.
struct identity {
    uint32_t host, kind;
    int64_t number;
};

struct sxt_recent_owner {
    struct identity identity;
    uint32_t track;
};

struct sxt_error *sxt_tracks_init(struct sxt_tracks *tracks, const struct sxt_query *query, const char *path,
                                  mode_t withheld)
{
    *tracks = (struct sxt_tracks){.query = query, .path = path};
    tracks->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666 & ~withheld);
    if (tracks->fd < 0)
        return sxt_fail_errno(path, "create");
    tracks->known = SXT_STRING_TABLE(&tracks->pager);
    tracks->recent = SXT_TRY_ALLOC(calloc(RECENT_OWNERS, sizeof(*tracks->recent)));
    tracks->counts = SXT_TRY_ALLOC(calloc(query->set->class_count + 1, sizeof(bool)));
    for (size_t i = 0; i < query->set->class_count; i++)
        tracks->counts[i] =
            sxt_name_has_word(query->set->classes[i]->name, "counter counters gauge metric metrics");
    return sxt_expr_list_init(&tracks->thread, query->set, NULL, "$tid, $pid, $comm");
}

static struct sxt_error *flush(struct sxt_tracks *tracks)
{
    SXT_TRY(sxt_text_error(&tracks->out));
    size_t length = tracks->out.length;
    tracks->out.length = 0;
    return sxt_write_all(tracks->fd, tracks->path, tracks->out.data, length);
}

struct sxt_error *sxt_tracks_finish(struct sxt_tracks *tracks)
{
    SXT_TRY(flush(tracks));
    int fd = tracks->fd;
    tracks->fd = -1;
    return close(fd) == 0 ? NULL : sxt_fail_errno(tracks->path, "write");
}

void sxt_tracks_deinit(struct sxt_tracks *tracks)
{
    sxt_fd_cleanup(&tracks->fd);
    free(tracks->counts);
    sxt_text_deinit(&tracks->out);
    sxt_text_deinit(&tracks->key);
    sxt_string_table_deinit(&tracks->known);
    sxt_pager_deinit(&tracks->pager);
    free(tracks->recent);
    sxt_expr_list_deinit(&tracks->thread);
}

size_t sxt_tracks_open(struct sxt_tracks *tracks, uint32_t host)
{
    size_t packet = sxt_pb_open(&tracks->out, TRACE_PACKET);
    sxt_pb_number(&tracks->out, PACKET_SEQUENCE, host + 2); // The first is the tracing service's own.
    if (host)
        sxt_pb_number(&tracks->out, PACKET_MACHINE, host);
    return packet;
}

// Perfetto's own tools neither pad a packet's length nor start with its sequence.
bool sxt_is_our_perfetto(const char *path)
{
    uint8_t head[2 + SXT_PB_LENGTH_BYTES];
    return sxt_read_head(path, head, sizeof(head)) == sizeof(head) &&
           head[0] == (TRACE_PACKET << 3 | SXT_WIRE_BYTES) &&
           (sxt_load_le32(head + 1) & 0x80808080) == 0x00808080 &&
           head[sizeof(head) - 1] == (PACKET_SEQUENCE << 3 | SXT_WIRE_VARINT);
}

struct sxt_error *sxt_tracks_close(struct sxt_tracks *tracks, size_t packet)
{
    sxt_pb_close(&tracks->out, packet);
    return tracks->out.length >= FLUSH_BYTES ? flush(tracks) : sxt_text_error(&tracks->out);
}

void sxt_pb_text(struct sxt_text *out, unsigned field, struct sxt_str text)
{
    size_t start = sxt_pb_open(out, field);
    sxt_printable(out, text);
    sxt_pb_close(out, start);
}

struct sxt_error *sxt_tracks_want(const struct sxt_tracks *tracks, const struct sxt_event *event,
                                  struct sxt_expr_env *env, bool *ret)
{
    const struct sxt_query *query = tracks->query;
    *ret = sxt_span_holds(query->span, event->time) &&
           (!query->filter || sxt_expr_holds(query->filter, event, env));
    if (*ret && event->time < 0)
        return sxt_fail(
            SXT_E_UNSUPPORTED,
            "Perfetto cannot hold the event `%s`: it has no time, or one before its clock's origin",
            event->cls->name);
    return NULL;
}

// Gives the track's number. If it is new, *ret says so, and its description must follow.
static struct sxt_error *find_track(struct sxt_tracks *tracks, struct identity identity, const char *name,
                                    uint32_t *track, bool *ret)
{
    size_t known = tracks->known.starts.count;
    // With the low bits last, threads in a row are found close together.
    char low_bits = (char)(identity.number & 0x7f);
    identity.number >>= 7;
    tracks->key.length = 0;
    sxt_text_append(&tracks->key, &identity, sizeof(identity));
    sxt_text_add(&tracks->key, name);
    sxt_text_char(&tracks->key, low_bits);
    SXT_TRY(sxt_text_error(&tracks->key));
    SXT_TRY(sxt_string_table_intern(&tracks->known, (struct sxt_str){tracks->key.data, tracks->key.length},
                                    track));
    *ret = (*track)++ == known;
    return NULL;
}

struct sxt_error *sxt_tracks_descend(struct sxt_tracks *tracks, const char *name, bool is_counter,
                                     struct sxt_track_mark *mark)
{
    struct sxt_text *out = &tracks->out;
    uint32_t parent = mark->track;
    bool is_new;
    SXT_TRY(find_track(tracks, (struct identity){mark->host, is_counter ? TRACK_COUNTER : TRACK_NAME, parent},
                       name, &mark->track, &is_new));
    if (!is_new)
        return NULL;
    size_t packet = sxt_tracks_open(tracks, mark->host), track = sxt_pb_open(out, PACKET_TRACK);
    sxt_pb_number(out, TRACK_UUID, mark->track);
    sxt_pb_text(out, TRACK_NAME, sxt_str(name));
    if (parent)
        sxt_pb_number(out, TRACK_PARENT, parent);
    if (is_counter)
        sxt_pb_close(out, sxt_pb_open(out, TRACK_COUNTER));
    sxt_pb_close(out, track);
    return sxt_tracks_close(tracks, packet);
}

// 0 unless it is an id that Perfetto takes for a real thread or process.
static int64_t id_of(struct sxt_value value)
{
    return (value.kind == SXT_INT || value.kind == SXT_UINT) && value.u <= INT32_MAX ? value.i : 0;
}

// `owner` is a thread, or a process, which takes the name of its first thread to be seen.
static struct sxt_error *use_owner(struct sxt_tracks *tracks, struct identity owner, int64_t pid,
                                   struct sxt_value name, uint32_t *ret)
{
    struct sxt_text *out = &tracks->out;
    bool is_new;
    // A tid may come round again in another process.
    struct identity identity = {owner.host, owner.kind, (pid == owner.number ? 0 : pid << 32) | owner.number};
    struct sxt_recent_owner *recent =
        &tracks->recent[(2 * owner.number + (owner.kind == TRACK_THREAD) + sxt_hash_u64(owner.host)) %
                        RECENT_OWNERS];
    *ret = recent->track;
    if (memcmp(&recent->identity, &identity, sizeof(identity)) == 0)
        return NULL;
    SXT_TRY(find_track(tracks, identity, "", ret, &is_new));
    *recent = (struct sxt_recent_owner){identity, *ret};
    if (!is_new)
        return NULL;
    size_t packet = sxt_tracks_open(tracks, owner.host), track = sxt_pb_open(out, PACKET_TRACK);
    sxt_pb_number(out, TRACK_UUID, *ret);
    size_t description = sxt_pb_open(out, owner.kind);
    sxt_pb_number(out, OWNER_PID, (uint64_t)pid);
    if (owner.kind == TRACK_THREAD)
        sxt_pb_number(out, THREAD_TID, (uint64_t)owner.number);
    if (name.kind == SXT_STRING)
        sxt_pb_text(out, owner.kind == TRACK_THREAD ? THREAD_NAME : PROCESS_NAME, name.s);
    sxt_pb_close(out, description);
    sxt_pb_close(out, track);
    return sxt_tracks_close(tracks, packet);
}

struct sxt_error *sxt_tracks_place(struct sxt_tracks *tracks, const struct sxt_event *event,
                                   struct sxt_expr_env *env, struct sxt_track_mark *ret)
{
    *ret = (struct sxt_track_mark){.time = event->time, .host = event->packet->host};
    int64_t tid = id_of(sxt_expr_eval(tracks->thread.items[0], event, env));
    if (tid) {
        int64_t pid = id_of(sxt_expr_eval(tracks->thread.items[1], event, env));
        pid = pid ? pid : tid;
        struct sxt_value name = sxt_expr_eval(tracks->thread.items[2], event, env);
        SXT_TRY(use_owner(tracks, (struct identity){ret->host, TRACK_PROCESS, pid}, pid, name, &ret->track));
        return use_owner(tracks, (struct identity){ret->host, TRACK_THREAD, tid}, pid, name, &ret->track);
    }
    SXT_TRY(sxt_tracks_descend(tracks, tracks->query->set->hosts[ret->host].name, false, ret));
    int32_t cpu = sxt_event_cpu(event);
    if (cpu == SXT_NO_CPU)
        return NULL;
    const char *name = sxt_arena_printf(&env->scratch, "CPU %d", cpu);
    return name ? sxt_tracks_descend(tracks, name, false, ret) : sxt_no_memory();
}

struct sxt_error *sxt_tracks_mark(struct sxt_tracks *tracks, struct sxt_track_mark mark,
                                  enum sxt_mark_type type, const struct sxt_text *fields)
{
    SXT_TRY(sxt_text_error(fields));
    struct sxt_text *out = &tracks->out;
    size_t packet = sxt_tracks_open(tracks, mark.host);
    sxt_pb_number(out, PACKET_TIME, (uint64_t)mark.time);
    size_t event = sxt_pb_open(out, PACKET_EVENT);
    sxt_pb_number(out, EVENT_TYPE, type);
    sxt_pb_number(out, EVENT_TRACK, mark.track);
    sxt_text_append(out, fields->data, fields->length);
    sxt_pb_close(out, event);
    tracks->events += type != SXT_COUNTER;
    return sxt_tracks_close(tracks, packet);
}

void sxt_pb_annotate(struct sxt_text *out, const char *name, struct sxt_value value)
{
    size_t note = sxt_pb_open(out, EVENT_ANNOTATION);
    sxt_pb_text(out, NOTE_NAME, sxt_str(name));
    if (value.kind == SXT_STRING)
        sxt_pb_text(out, NOTE_TEXT, value.s);
    else if (value.kind == SXT_FLOAT)
        sxt_pb_fixed64(out, NOTE_REAL, value.u);
    else
        sxt_pb_number(out,
                      value.kind == SXT_BOOL  ? NOTE_BOOL
                      : value.kind == SXT_INT ? NOTE_INT
                                              : NOTE_UINT,
                      value.u);
    sxt_pb_close(out, note);
}

// With no name there was no memory for one.
static struct sxt_error *count(struct sxt_tracks *tracks, struct sxt_track_mark mark, const char *name,
                               struct sxt_value value)
{
    SXT_TRY(name ? sxt_tracks_descend(tracks, name, true, &mark) : sxt_no_memory());
    SXT_AUTO(sxt_text) struct sxt_text field = {0};
    if (value.kind == SXT_UINT && value.u > INT64_MAX)
        value = sxt_float((double)value.u);
    if (value.kind == SXT_FLOAT)
        sxt_pb_fixed64(&field, EVENT_REAL_COUNT, value.u);
    else
        sxt_pb_number(&field, EVENT_COUNT, value.u);
    return sxt_tracks_mark(tracks, mark, SXT_COUNTER, &field);
}

struct sxt_error *sxt_tracks_fields(struct sxt_tracks *tracks, const struct sxt_event *event,
                                    struct sxt_track_mark mark, struct sxt_arena *scratch,
                                    struct sxt_text *out)
{
    bool counts = tracks->counts[event->cls->index];
    struct sxt_walk walk;
    sxt_walk_start(&walk, event, SXT_COMMON_CONTEXT);
    for (enum sxt_scope scope = SXT_COMMON_CONTEXT; scope <= SXT_PAYLOAD; scope++) {
        const struct sxt_field_class *root = sxt_scope_root(event->cls, scope);
        if (root)
            sxt_walk_struct(&walk, root);
        SXT_EACH_OF(member, root->children, root ? root->child_count : 0) {
            struct sxt_value value;
            if (!sxt_walk_value(&walk, member, scratch, &value) || walk.fault || member->hidden)
                continue;
            if (value.kind == SXT_NULL)
                return sxt_no_memory();
            sxt_pb_annotate(out, member->name, value);
            if (value.kind == SXT_STRING)
                continue;
            if (scope == SXT_PAYLOAD && counts)
                SXT_TRY(count(tracks, mark,
                              sxt_arena_printf(scratch, "%s.%s", event->cls->name, member->name), value));
            else if (scope != SXT_PAYLOAD &&
                     strncmp(member->name, "perf_thread_", strlen("perf_thread_")) == 0)
                SXT_TRY(count(tracks, mark, member->name, value));
        }
    }
    return NULL;
}
