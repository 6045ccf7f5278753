// Runs `perf record`, and reads its pipe. That format has all descriptions first, and only whole records are
// written here, so the file can be read whenever either program dies.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "import/perf/header.h"
#include "record/choice.h"
#include "record/recorder.h"

enum { PIPE_BYTES = 1 << 20, FILE_HEADER_BYTES = 16, STEP_MS = 100, PATIENCE = 60 };

// Our ends of its descriptors.
enum { DATA, LOG, CONTROL, ACKS, END_COUNT };

struct perf_recorder {
    pid_t pid;
    int ends[END_COUNT];
    struct sxt_record_output output;
    struct sxt_text held; // What has come of a record that is not whole.
    bool has_header, has_samples, within_round, at_end;
    sxt_ns pinged;
};

static struct sxt_error *blame_perf(const struct perf_recorder *perf, const char *what)
{
    SXT_AUTO(sxt_text) struct sxt_text said = {0};
    sxt_tool_said(perf->ends[LOG], &said);
    return sxt_fail(SXT_E_IO, "perf %s%s%s", what, said.length ? ", and said:\n" : "",
                    sxt_text_string(&said));
}

// With the formats of tracepoints, which follow their record. 0 if more must come to tell.
static size_t size_of_record(const char *bytes, size_t length, struct perf_event_header *ret)
{
    uint32_t trailing = 0;
    if (length < sizeof(*ret))
        return 0;
    memcpy(ret, bytes, sizeof(*ret));
    if (ret->type == SXT_PERF_TRACING_DATA && length < sizeof(*ret) + sizeof(trailing))
        return 0;
    if (ret->type == SXT_PERF_TRACING_DATA)
        memcpy(&trailing, bytes + sizeof(*ret), sizeof(trailing));
    return SXT_MAX((size_t)ret->size, sizeof(*ret)) + trailing;
}

// A round has each CPU's records for one stretch of time, so a piece holds whole rounds.
static struct sxt_error *write_records(struct perf_recorder *perf, const struct sxt_session *session)
{
    struct sxt_text *held = &perf->held;
    size_t written = 0, at = perf->has_header ? 0 : FILE_HEADER_BYTES;
    if (held->length < at)
        return NULL;
    perf->has_header = true;
    struct perf_event_header head;
    for (size_t size;
         (size = size_of_record(held->data + at, held->length - at, &head)) && size <= held->length - at;
         at += size) {
        if (session->options->ring && head.type == PERF_RECORD_SAMPLE && !perf->has_samples) {
            perf->has_samples = true;
            perf->within_round = false;
        }
        if (perf->has_samples && !perf->within_round) {
            SXT_TRY(sxt_record_output_write(&perf->output, held->data + written, at - written));
            SXT_TRY(sxt_record_output_turn(&perf->output, session->ring));
            written = at;
        }
        perf->within_round = head.type != SXT_PERF_FINISHED_ROUND;
    }
    SXT_TRY(sxt_record_output_write(&perf->output, held->data + written, at - written));
    held->length -= at;
    memmove(held->data, held->data + at, held->length);
    return NULL;
}

static struct sxt_error *read_pipe(struct perf_recorder *perf, const struct sxt_session *session)
{
    char *room = SXT_TRY_ALLOC(sxt_text_reserve(&perf->held, PIPE_BYTES));
    ssize_t got = read(perf->ends[DATA], room, PIPE_BYTES);
    if (got < 0)
        return errno == EAGAIN || errno == EINTR ? NULL : sxt_fail_errno("perf's output", "read");
    perf->at_end = got == 0;
    sxt_text_commit(&perf->held, room + got);
    struct sxt_error *err = write_records(perf, session);
    perf->at_end |= err != NULL;
    return err;
}

static struct sxt_error *wait_and_read(struct perf_recorder *perf, const struct sxt_session *session,
                                       int *waited)
{
    *waited += poll(&(struct pollfd){perf->ends[DATA], POLLIN, 0}, 1, STEP_MS) == 0 ? STEP_MS : 0;
    return *waited > PATIENCE * 1000 ? blame_perf(perf, "does not answer") : read_pipe(perf, session);
}

// perf answers from its main loop, and then empties the kernel's buffers.
static bool ping(const struct perf_recorder *perf)
{
    return write(perf->ends[CONTROL], "ping\n", 5) == 5;
}

static bool was_answered(const struct perf_recorder *perf)
{
    char acks[256];
    return read(perf->ends[ACKS], acks, sizeof(acks)) > 0;
}

static struct sxt_error *open_pipe(int *ours, int *theirs, bool we_write)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return sxt_fail_errno("perf", "start");
    *ours = ends[we_write];
    *theirs = ends[!we_write];
    fcntl(*ours, F_SETFL, O_NONBLOCK);
    return NULL;
}

static struct sxt_error *launch(struct perf_recorder *perf, const struct sxt_session *session)
{
    SXT_AUTO(sxt_words) struct sxt_words words = {0};
    SXT_TRY(
        sxt_words_split(&words, "perf record -a -k CLOCK_MONOTONIC -o - --control fd:3,4 --no-bpf-event -m"));
    SXT_TRY(sxt_words_add(&words, "%" PRIu64 "M", session->buffer_bytes >> 20));
    SXT_TRY(sxt_choose_perf_events(&session->machine, gettid(), session->monitor, &words));
    SXT_AUTO(sxt_fd) int data = -1, control = -1, acks = -1;
    SXT_TRY(open_pipe(&perf->ends[DATA], &data, false));
    SXT_TRY(open_pipe(&perf->ends[CONTROL], &control, true));
    SXT_TRY(open_pipe(&perf->ends[ACKS], &acks, false));
    fcntl(data, F_SETPIPE_SZ, PIPE_BYTES);
    if ((perf->ends[LOG] = memfd_create("perf's messages", MFD_CLOEXEC)) < 0)
        return sxt_fail_errno("perf", "start");
    return sxt_tool_start(words.list.items, (int[]){-1, data, perf->ends[LOG], control, acks}, SIGKILL,
                          &perf->pid);
}

static struct sxt_error *start(void *self, struct sxt_session *session, int *fd)
{
    struct perf_recorder *perf = self;
    *perf = (struct perf_recorder){.ends = {-1, -1, -1, -1},
                                   .output = {&session->folder, SXT_PERF_FILE, .piece_stem = SXT_PERF_PIECE}};
    SXT_TRY(sxt_record_output_open(&perf->output));
    SXT_TRY(launch(perf, session));
    ping(perf);
    for (int waited = 0; !was_answered(perf);) {
        SXT_TRY(wait_and_read(perf, session, &waited));
        if (!perf->at_end)
            continue;
        sxt_child_end(&perf->pid, 0, PATIENCE, NULL);
        struct sxt_error *err = blame_perf(perf, "could not start");
        // Some distributions have only a script of that name, until the kernel's own perf is installed.
        return strstr(err->message, "not found") || strstr(err->message, "unknown option")
                   ? sxt_advise_installing(sxt_error_wrap(err, "perf 5.12 or later is needed"),
                                           &session->machine, SXT_TOOL_PERF)
                   : err;
    }
    *fd = perf->ends[DATA];
    return NULL;
}

static struct sxt_error *take(void *self, struct sxt_session *session)
{
    struct perf_recorder *perf = self;
    // Left alone, perf waits until a buffer is half full, which on a quiet machine takes minutes.
    sxt_ns ring = session->options->ring;
    if (session->now - perf->pinged >= (ring ? SXT_MIN(ring / SXT_RING_PIECES, SXT_SECOND) : SXT_SECOND)) {
        perf->pinged = session->now;
        was_answered(perf);
        ping(perf);
    }
    SXT_TRY(read_pipe(perf, session));
    return perf->at_end ? blame_perf(perf, "ended early") : NULL;
}

static struct sxt_error *stop(void *self, struct sxt_session *session)
{
    struct perf_recorder *perf = self;
    kill(perf->pid, SIGINT);
    struct sxt_error *err = NULL;
    for (int waited = 0;
         !err && !perf->at_end && sxt_folder_room(&session->folder) > session->folder.reserve / 2;)
        err = wait_and_read(perf, session, &waited);
    sxt_child_end(&perf->pid, SIGKILL, PATIENCE, NULL);
    sxt_error_keep_first(&err, sxt_record_output_join(&perf->output));
    return err;
}

static void deinit(void *self)
{
    struct perf_recorder *perf = self;
    sxt_child_end(&perf->pid, SIGKILL, PATIENCE, NULL);
    for (size_t i = 0; i < END_COUNT; i++)
        sxt_fd_cleanup(&perf->ends[i]);
    sxt_record_output_deinit(&perf->output);
    sxt_text_deinit(&perf->held);
}

const struct sxt_recorder_kind sxt_perf_recorder = {sizeof(struct perf_recorder), start, take, stop, deinit};
