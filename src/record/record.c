#include "record/record.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/temporary.h"
#include "import/saved_state.h"
#include "record/binaries.h"
#include "record/choice.h"
#include "record/recorder.h"
#include "record/snapshot.h"

enum { STEP_MS = 100, MOST_RECORDERS = 2 };

struct running_recorder {
    const struct sxt_recorder_kind *kind;
    void *self;
};

struct recording_run {
    struct sxt_session session;
    struct sxt_held_command command;
    struct running_recorder recorders[MOST_RECORDERS];
    struct pollfd inputs[MOST_RECORDERS];
    size_t count;
    struct sxt_text state;
};

static void drop_last_recorder(struct recording_run *run)
{
    struct running_recorder *last = &run->recorders[--run->count];
    last->kind->deinit(last->self);
    free(last->self);
}

static void recording_run_cleanup(struct recording_run *run)
{
    sxt_command_end(&run->command, NULL);
    while (run->count)
        drop_last_recorder(run);
    if (run->session.folder.path && !run->session.outcome->length)
        sxt_remove_tree(run->session.folder.path);
    sxt_record_folder_deinit(&run->session.folder);
    sxt_text_deinit(&run->state);
}

static sxt_ns read_clock(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SXT_SECOND + time.tv_nsec;
}

// A ring's first snapshot is long out of date at its end, and so are the mappings that perf found.
static struct sxt_error *save_state(struct recording_run *run, bool at_end)
{
    static const char draft[] = "." SXT_STATE_FILE;
    const struct sxt_record_folder *folder = &run->session.folder;
    bool renew = at_end && run->session.options->ring;
    if (renew || !at_end) {
        run->state.length = 0;
        sxt_describe_machine("", &run->state);
    }
    SXT_TRY(sxt_take_snapshot("", renew, &run->state));
    SXT_AUTO(sxt_fd) int fd = -1;
    SXT_TRY(sxt_folder_create_file(folder, draft, &fd));
    struct sxt_error *err = sxt_write_all(fd, SXT_STATE_FILE, run->state.data, run->state.length);
    if (!err && renameat(folder->fd, draft, folder->fd, SXT_STATE_FILE) != 0)
        err = sxt_fail_errno(SXT_STATE_FILE, "write");
    unlinkat(folder->fd, draft, 0);
    return err;
}

static struct sxt_error *start_recorder(struct recording_run *run, const struct sxt_recorder_kind *kind)
{
    void *self = SXT_TRY_ALLOC(calloc(1, kind->size));
    struct pollfd *input = &run->inputs[run->count];
    *input = (struct pollfd){-1, POLLIN, 0};
    run->recorders[run->count++] = (struct running_recorder){kind, self};
    struct sxt_error *err = kind->start(self, &run->session, &input->fd);
    if (err)
        drop_last_recorder(run);
    return err;
}

static void warn_if(const struct recording_run *run, struct sxt_error *err, const char *cost)
{
    if (err)
        sxt_say_error(run->session.monitor, SXT_WARNING, sxt_error_wrap(err, "%s", cost));
}

static struct sxt_error *start(struct recording_run *run)
{
    struct sxt_session *session = &run->session;
    const struct sxt_record_options *options = session->options;
    sxt_progress_start(session->monitor, "starting", 0);
    SXT_TRY(sxt_record_folder_init(&session->folder, options->folder, sxt_sudo_user()));
    SXT_TRY(options->command ? sxt_command_hold(&run->command, options->command, session->folder.owner)
                             : NULL);
    warn_if(run, sxt_save_kernel_symbols(&session->folder),
            "the kernel's functions and timers will have no names");
    SXT_TRY(save_state(run, false));
    SXT_TRY(start_recorder(run, options->with_lttng ? &sxt_lttng_recorder : &sxt_perf_recorder));
    if (!options->with_lttng || options->payload) // LTTng's events have the headers.
        warn_if(run, start_recorder(run, &sxt_packet_recorder),
                "paths will not follow packets to other machines");
    if (options->command)
        return sxt_command_release(&run->command, options->command[0]);
    if (options->ring)
        sxt_say(session->monitor, SXT_NOTE,
                "recording; to write the last stretch, press Ctrl-C or run: sudo kill -USR1 %d", getpid());
    else
        sxt_say(session->monitor, SXT_NOTE, "recording; Ctrl-C ends it%s",
                options->duration ? " sooner" : "");
    return NULL;
}

// A ring that runs out of room gets shorter, by a piece for each that it starts. Joining takes room for one.
static void turn_ring(struct sxt_session *session, uint64_t room)
{
    struct sxt_ring *ring = &session->ring;
    uint64_t newest = (uint64_t)(session->now / (session->options->ring / SXT_RING_PIECES));
    ring->oldest = SXT_MAX(ring->oldest, newest - SXT_MIN(newest, (uint64_t)SXT_RING_PIECES));
    if (newest > ring->newest && newest > ring->oldest + 2) {
        uint64_t piece = sxt_folder_bytes(&session->folder) / (newest - ring->oldest);
        if (room < session->folder.reserve + 2 * piece)
            ring->oldest = SXT_MIN(ring->oldest + 2, newest - 2);
    }
    ring->newest = newest;
}

static struct sxt_error *follow(struct recording_run *run)
{
    struct sxt_session *session = &run->session;
    const struct sxt_record_options *options = session->options;
    sxt_progress_start(session->monitor, "recording", (uint64_t)options->duration);
    for (sxt_ns began = read_clock(); !session->monitor->cancelled;) {
        poll(run->inputs, run->count, STEP_MS);
        session->monitor->done = (uint64_t)(session->now = read_clock() - began);
        uint64_t room = sxt_folder_room(&session->folder);
        if (options->ring)
            turn_ring(session, room);
        SXT_EACH_OF(recorder, run->recorders, run->count)
            SXT_TRY(recorder->kind->take(recorder->self, session));
        if (room <= session->folder.reserve) {
            sxt_say(session->monitor, SXT_WARNING, "stopped early, as the disk is nearly full");
            break;
        }
        if ((options->duration && session->now >= options->duration) ||
            (options->command && sxt_child_ended(&run->command.pid, &session->outcome->command_status)))
            break;
    }
    return NULL;
}

static struct sxt_error *finish(struct recording_run *run)
{
    struct sxt_session *session = &run->session;
    struct sxt_record_outcome *outcome = session->outcome;
    sxt_ns dropped = (sxt_ns)session->ring.oldest * (session->options->ring / SXT_RING_PIECES);
    outcome->length = SXT_MAX(session->now - dropped, 1);
    sxt_progress_start(session->monitor, "finishing", 0);
    struct sxt_error *err = NULL;
    SXT_EACH_OF(recorder, run->recorders, run->count)
        sxt_error_keep_first(&err, recorder->kind->stop(recorder->self, session));
    while (run->count)
        drop_last_recorder(run);
    session->monitor->cancelled = false; // One more signal skips the symbols.
    warn_if(run, save_state(run, true), "the state at the end was not saved");
    if (!session->options->with_lttng)
        warn_if(run, sxt_save_sampled_symbols(&session->folder, session->monitor, &outcome->lost_events),
                "some functions will be named only on this machine");
    sxt_command_end(&run->command, &outcome->command_status);
    outcome->bytes = sxt_folder_bytes(&session->folder);
    return err;
}

struct sxt_error *sxt_record(const struct sxt_record_options *options, struct sxt_monitor *monitor,
                             struct sxt_record_outcome *ret)
{
    *ret = (struct sxt_record_outcome){0};
    struct utsname system = {0};
    uname(&system);
    const char *path = getenv("PATH");
    SXT_AUTO(recording_run)
    struct recording_run run = {
        .session = {options, monitor, ret,
                    .machine = {"", path ? path : "/bin:/usr/bin", system.release, geteuid()}}};
    struct sxt_session *session = &run.session;
    SXT_TRY(sxt_check_readiness(&session->machine, options->with_lttng ? SXT_TOOL_LTTNG : SXT_TOOL_PERF));
    session->cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    session->buffer_bytes =
        sxt_buffer_bytes((uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE), session->cpus);
    SXT_TRY(start(&run));
    struct sxt_error *err = follow(&run);
    sxt_error_keep_first(&err, finish(&run));
    return err;
}
