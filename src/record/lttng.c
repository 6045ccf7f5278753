// Records with LTTng. A session belongs to LTTng's daemon and would outlive us, so a shell waits on a pipe
// from us, and ends the session when that closes, whether we close it or die.
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "kernel/profile.h"
#include "record/child.h"
#include "record/recorder.h"

enum { SUBBUFFERS = 16, STEP_MS = 100, PATIENCE = 120 };

// $1 is the session, $2 its folder, $3 the owner, $4 not empty for a ring, and $5 the daemon if it is ours.
static const char guard_script[] = "read -r _\n"
                                   "[ -z \"$4\" ] || lttng -n regenerate statedump -s \"$1\"\n"
                                   "lttng -n stop \"$1\"\n"
                                   "[ -z \"$4\" ] || lttng -n snapshot record -s \"$1\"\n"
                                   "lttng -n destroy \"$1\"; status=$?\n"
                                   "chmod -R go= \"$2\"; chown -hR \"$3\" \"$2\"\n"
                                   "[ \"$5\" = 0 ] || kill \"$5\"\n"
                                   "exit $status\n";

struct lttng_recorder {
    pid_t guard, daemon;
    int leash, log;
    char name[48];
};

static struct sxt_error *run_lttng(const struct lttng_recorder *lttng, const char *command,
                                   const char *arguments)
{
    SXT_AUTO(sxt_words) struct sxt_words words = {0};
    SXT_TRY(sxt_words_split(&words, "lttng -n"));
    SXT_TRY(sxt_words_split(&words, command));
    SXT_TRY(sxt_words_add(&words, "--session=%s", lttng->name));
    SXT_TRY(sxt_words_split(&words, arguments));
    return sxt_tool_run(words.list.items, NULL);
}

static bool daemon_answers(void)
{
    SXT_AUTO(sxt_error)
    struct sxt_error *err = sxt_tool_run((const char *[]){"lttng", "-n", "list", NULL}, NULL);
    return !err;
}

static struct sxt_error *start_guard(struct lttng_recorder *lttng, const struct sxt_session *session,
                                     const char *folder)
{
    SXT_AUTO(sxt_words) struct sxt_words words = {0};
    SXT_TRY(sxt_words_split(&words, "sh -c"));
    SXT_TRY(sxt_words_add(&words, "%s", guard_script));
    SXT_TRY(sxt_words_add(&words, "sextant's guard"));
    SXT_TRY(sxt_words_add(&words, "%s", lttng->name));
    SXT_TRY(sxt_words_add(&words, "%s", folder));
    SXT_TRY(sxt_words_add(&words, "+%u:+%u", session->folder.owner.uid, session->folder.owner.gid));
    SXT_TRY(sxt_words_add(&words, "%s", session->options->ring ? "ring" : ""));
    SXT_TRY(sxt_words_add(&words, "%d", lttng->daemon));
    int ends[2];
    if ((lttng->log = memfd_create("LTTng's messages", MFD_CLOEXEC)) < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return sxt_fail_errno("lttng", "start");
    SXT_AUTO(sxt_fd) int theirs = ends[0];
    lttng->leash = ends[1];
    return sxt_tool_start(words.list.items, (int[]){theirs, -1, lttng->log, -1, -1}, 0, &lttng->guard);
}

static struct sxt_error *create(struct lttng_recorder *lttng, const struct sxt_session *session)
{
    SXT_AUTO_FREE char *real = realpath(session->folder.path, NULL);
    if (!real)
        return sxt_fail_errno(session->folder.path, "open");
    SXT_AUTO(sxt_text) struct sxt_text folder = {0};
    sxt_text_printf(&folder, "%s/lttng", real);
    if (!daemon_answers())
        SXT_TRY(sxt_tool_start((const char *[]){"lttng-sessiond", NULL}, (int[]){-1, -1, -1, -1, -1}, 0,
                               &lttng->daemon));
    SXT_TRY(start_guard(lttng, session, SXT_TRY_STRING(&folder)));
    for (int waited = 0;
         !sxt_child_ended(&lttng->daemon, NULL) && !daemon_answers() && waited < PATIENCE * 1000;
         waited += STEP_MS)
        poll(NULL, 0, STEP_MS);
    // With its own home, `create` leaves the user's current session as it is.
    SXT_AUTO(sxt_words) struct sxt_words words = {0};
    SXT_TRY(sxt_words_add(&words, "env"));
    SXT_TRY(sxt_words_add(&words, "LTTNG_HOME=%s", real));
    SXT_TRY(
        sxt_words_split(&words, session->options->ring ? "lttng -n create --snapshot" : "lttng -n create"));
    SXT_TRY(sxt_words_add(&words, "%s", lttng->name));
    SXT_TRY(sxt_words_add(&words, "--output=%s", sxt_text_string(&folder)));
    struct sxt_error *err = sxt_tool_run(words.list.items, NULL);
    unlinkat(session->folder.fd, ".lttngrc", 0);
    return err;
}

static struct sxt_error *enable(const struct lttng_recorder *lttng, const struct sxt_session *session)
{
    char channel[96];
    snprintf(channel, sizeof(channel), "main --num-subbuf=%d --subbuf-size=%" PRIu64, SUBBUFFERS,
             session->buffer_bytes / SUBBUFFERS);
    struct sxt_error *err = run_lttng(lttng, "enable-channel --kernel", channel);
    if (err)
        return sxt_advise_installing(sxt_error_wrap(err, "LTTng needs its modules for this kernel"),
                                     &session->machine, SXT_TOOL_LTTNG);
    for (const struct sxt_event_group *group = sxt_lttng_tracer.groups; group->words; group++) {
        err = run_lttng(lttng, "enable-event --kernel --channel=main", group->words);
        if (err && !group->without)
            return err;
        if (err)
            sxt_say_error(session->monitor, SXT_WARNING,
                          sxt_error_wrap(err, "without %s, %s", group->words, group->without));
    }
    snprintf(channel, sizeof(channel), "programs --num-subbuf=%d --subbuf-size=%" PRIu64, SUBBUFFERS,
             session->buffer_bytes / SUBBUFFERS / 4);
    SXT_TRY(run_lttng(lttng, "enable-channel --userspace", channel));
    SXT_TRY(run_lttng(lttng, "enable-event --userspace --channel=programs", "--all"));
    return run_lttng(lttng, "add-context --userspace", "-t vpid -t vtid -t procname -t pid_ns");
}

static struct sxt_error *start(void *self, struct sxt_session *session, int *fd)
{
    struct lttng_recorder *lttng = self;
    *lttng = (struct lttng_recorder){.leash = -1, .log = -1};
    *fd = -1;
    snprintf(lttng->name, sizeof(lttng->name), "sextant-%d", getpid());
    // Its buffers are written whatever room there is.
    session->folder.reserve += session->cpus * session->buffer_bytes * 5 / 4;
    if (sxt_folder_room(&session->folder) <= session->folder.reserve)
        return sxt_error_hint(
            sxt_fail(SXT_E_IO, "the disk of %s has no room for LTTng's buffers", session->folder.path),
            "give -o a folder on another disk");
    SXT_TRY(create(lttng, session));
    SXT_TRY(enable(lttng, session));
    return sxt_tool_run((const char *[]){"lttng", "-n", "start", lttng->name, NULL}, NULL);
}

static struct sxt_error *take(void *self, struct sxt_session *session)
{
    (void)self, (void)session;
    return NULL;
}

static int end_session(struct lttng_recorder *lttng)
{
    int status = 0;
    sxt_fd_cleanup(&lttng->leash);
    lttng->leash = -1;
    sxt_child_end(&lttng->guard, 0, PATIENCE, &status);
    sxt_child_end(&lttng->daemon, SIGTERM, PATIENCE, NULL);
    return status;
}

static struct sxt_error *stop(void *self, struct sxt_session *session)
{
    struct lttng_recorder *lttng = self;
    int status = end_session(lttng);
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_tool_said(lttng->log, &text);
    const char *said = SXT_TRY_STRING(&text), *loss = strstr(said, " events were discarded");
    while (loss && loss > said && loss[-1] != ' ')
        loss--;
    session->outcome->lost_events = loss ? strtoull(loss, NULL, 10) : 0;
    return status ? sxt_fail(SXT_E_IO, "LTTng did not end well, and said:\n%s", said) : NULL;
}

static void deinit(void *self)
{
    struct lttng_recorder *lttng = self;
    end_session(lttng);
    sxt_fd_cleanup(&lttng->log);
}

const struct sxt_recorder_kind sxt_lttng_recorder = {sizeof(struct lttng_recorder), start, take, stop,
                                                     deinit};
