#include "ctf/unfinished.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"
#include "ctf/lttng_index.h"
#include "ctf/plan.h"
#include "ctf/stray_files.h"

enum { LEAST_BUFFER_BYTES = 4096, MOST_HEAD_BYTES = 88, USUAL_EVENT_BYTES = 256, ENOUGH_ODDS = 1000 };

static void add_file(struct sxt_recording *recording, const char *path)
{
    SXT_AUTO_FREE char *index = sxt_lttng_index_path(path);
    struct stat status;
    recording->any_unindexed |= !index || stat(index, &status) != 0;
    recording->file = path;
}

void sxt_recording_add_empty(struct sxt_recording *recording, const char *path)
{
    if (sxt_is_named_like_a_stream(path, "channel_0")) {
        recording->any_empty = true;
        add_file(recording, path);
    }
}

void sxt_recording_add_stream(struct sxt_recording *recording, const struct sxt_stream_builder *builder)
{
    const struct sxt_stream *stream = builder->stream;
    const struct sxt_packet_facts *last = &builder->last;
    bool whole_buffer = last->size >= LEAST_BUFFER_BYTES && !(last->size & (last->size - 1));
    bool full = whole_buffer && stream->closed && !builder->after_damage &&
                last->size - last->content_bits / 8 < USUAL_EVENT_BYTES;
    recording->any_unfilled |= !full;
    // A tracer that is discarding events has nothing but full packets, even when it is stopped.
    uint64_t odds =
        stream->discarded_events ? 1 : SXT_MIN(last->size / USUAL_EVENT_BYTES, (uint64_t)ENOUGH_ODDS);
    recording->filled_odds =
        SXT_MIN(SXT_MAX(recording->filled_odds, UINT64_C(1)) * odds, (uint64_t)ENOUGH_ODDS);
    recording->just_rotated |=
        !last->offset && last->sequence.value && last->content_bits <= 8 * MOST_HEAD_BYTES;
    recording->ends = sxt_span_union(recording->ends, (struct sxt_span){stream->span.end, stream->span.end});
    if (!recording->any_empty)
        add_file(recording, stream->files.items[stream->files.count - 1]);
}

// Only a file that nobody has open for writing can be leased. Closing it ends the lease.
static bool is_being_written(const char *path)
{
    SXT_AUTO(sxt_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    // A writer that comes meanwhile raises this signal, which by default does nothing.
    return fd >= 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) != 0 &&
           errno == EAGAIN;
}

struct sxt_error *sxt_recording_tell(const struct sxt_recording *recording,
                                     const struct sxt_trace_class *trace, struct sxt_damage_log *log)
{
    if (!recording->file || !sxt_stamps_never_step_back(trace->streams) || trace->converted_streams)
        return NULL;
    bool ragged = recording->any_empty || recording->just_rotated ||
                  sxt_ns_sub(recording->ends.end, recording->ends.begin) > SXT_SECOND;
    bool open = (ragged || !recording->any_unfilled) && is_being_written(recording->file);
    // A copy has only its packets to show it.
    bool never_stopped = !recording->any_unfilled && !recording->any_unindexed &&
                         (!recording->filled_odds || recording->filled_odds == ENOUGH_ODDS);
    if (!open && !never_stopped)
        return NULL;
    struct sxt_error *what =
        sxt_error_hint(sxt_fail(SXT_E_CORRUPT, "LTTng %s, so its latest events are missing",
                                open ? "is still recording this trace"
                                     : "is still recording this trace, or was when it was copied"),
                       "run 'lttng stop' first; or 'lttng rotate', which goes on recording, and read the "
                       "archive that it names");
    SXT_AUTO_FREE char *folder = strdup(recording->file);
    char *slash = folder ? strrchr(folder, '/') : NULL;
    if (slash)
        *slash = '\0';
    return sxt_oddity_note(log, trace, SXT_ODD_UNFINISHED, sxt_error_at_offset(what, folder, SXT_NO_OFFSET));
}
