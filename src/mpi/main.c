// The `sextant-mpi` program: every rank of an MPI job runs one command, as a team (docs/mpi.md).
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/process.h"
#include "cli/terminal.h"
#include "mpi/messages.h"
#include "mpi/rank_usage.h"

struct rank_job {
    struct ranks ranks;
    struct arguments arguments;
    struct sxt_invocation *invocation;
    struct rank_messages messages;
};

static void rank_job_cleanup(struct rank_job *job)
{
    rank_messages_deinit(&job->messages);
    sxt_invocation_destroy(job->invocation);
    arguments_deinit(&job->arguments);
}

// mpirun stands between the program and the user, and may pose as a terminal whatever is behind it.
static struct sxt_output plain_output(const struct rank_job *job)
{
    return sxt_team_leads(&job->ranks.team) ? (struct sxt_output){.write = terminal_output().write} : nowhere;
}

static const char *usage(struct sxt_text *out)
{
    sxt_text_add(
        out, "Usage: mpirun -n N sextant-mpi COMMAND [OPTION]... TRACE...\n\n"
             "Gives the answer of 'sextant COMMAND', with each rank reading some of the hosts. They may be\n"
             "on a shared file system, or on the ranks' own disks.\n\nCommands:\n");
    for (const struct sxt_analysis *const *analysis = sxt_analyses; *analysis; analysis++)
        if ((*analysis)->check_for_team)
            sxt_text_printf(out, "  %-9s%s\n", (*analysis)->name, (*analysis)->summary);
    sxt_text_add(out, "\n'sextant-mpi COMMAND --help' lists a command's options.");
    return sxt_text_string(out);
}

static struct sxt_error *describe(const struct rank_job *job)
{
    const struct arguments *arguments = &job->arguments;
    struct sxt_output output = plain_output(job);
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (arguments->version) {
        sxt_text_add(&text, "sextant-mpi " SXT_VERSION "\n");
    } else if (!arguments->help) {
        return sxt_fail(SXT_E_USAGE, "a command is needed\n\n%s", usage(&text));
    } else if (arguments->analysis) {
        help_describe(arguments->analysis, &output, &text);
    } else {
        usage(&text);
        sxt_text_char(&text, '\n');
    }
    SXT_TRY(sxt_text_error(&text));
    return output.write(output.context, text.data, text.length);
}

// Only the traces may differ from rank to rank.
static struct sxt_error *check_same_question(struct rank_job *job)
{
    const struct arguments *arguments = &job->arguments;
    SXT_AUTO(sxt_text) struct sxt_text own = {0}, leaders = {0};
    sxt_pack_string(&own, SXT_VERSION);
    sxt_pack_string(&own, arguments->analysis->name);
    for (size_t i = 0; i < arguments->settings.count; i++) {
        if (strcmp(arguments->settings.items[i].name, "jobs") == 0)
            continue;
        sxt_pack_string(&own, arguments->settings.items[i].name);
        sxt_pack_string(&own, arguments->settings.items[i].value);
    }
    SXT_TRY(sxt_text_error(&own));
    sxt_text_append(&leaders, own.data, own.length);
    SXT_TRY(sxt_team_broadcast(&job->ranks.team, &leaders));
    if (sxt_str_equal(sxt_packed(&own), sxt_packed(&leaders)))
        return NULL;
    return sxt_error_hint(sxt_fail(SXT_E_USAGE, "the ranks differ in their command, options or version"),
                          "only the traces and --jobs may differ");
}

static struct sxt_error *run(struct rank_job *job, char *const *argv)
{
    const struct arguments *arguments = &job->arguments;
    SXT_TRY(arguments_parse(&job->arguments, argv));
    if (!arguments->analysis || arguments->help || arguments->version)
        return describe(job);
    SXT_TRY(check_same_question(job));
    SXT_TRY(check_time_zone());
    SXT_TRY(rank_usage_check_setting());
    SXT_TRY(sxt_invocation_create(arguments->analysis, arguments->settings.items, arguments->settings.count,
                                  &job->invocation));
    SXT_TRY(sxt_invocation_join_team(job->invocation, &job->ranks.team));
    struct sxt_output output = plain_output(job);
    SXT_AUTO(sxt_sink) struct sxt_sink *sink = NULL;
    SXT_TRY(sxt_sink_create(sxt_invocation_format(job->invocation), &output, &sink));
    struct sxt_monitor monitor = {.message = messages_add, .context = &job->messages};
    return sxt_invocation_run(job->invocation,
                              (struct sxt_paths){arguments->traces.items, arguments->traces.count}, sink,
                              &monitor);
}

// How many ranks ended in each way. One that was only cancelled counts as DONE.
struct endings {
    uint64_t by_status[CHECK_FAILED + 1];
};

// The same failure on every rank is the question's. Otherwise it matters where it was.
static struct sxt_error *tell_failure(struct rank_job *job, const struct sxt_error *err,
                                      struct endings *endings)
{
    struct sxt_team *team = &job->ranks.team;
    SXT_AUTO(sxt_text) struct sxt_text text = {0}, placed = {0};
    bool failed = err && err->code != SXT_E_CANCELLED;
    endings->by_status[failed ? describe_failure(err, job->arguments.analysis, &text) : DONE]++;
    SXT_TRY(sxt_team_sum(team, endings->by_status, SXT_COUNT(endings->by_status)));
    if (!failed)
        return NULL;
    if (endings->by_status[DONE])
        sxt_text_printf(&placed, "%s: ", team->name);
    sxt_text_add(&placed, sxt_text_string(&text));
    messages_add_failure(&job->messages,
                         text.failed || placed.failed ? err->message : sxt_text_string(&placed));
    return NULL;
}

static struct sxt_error *conclude(struct rank_job *job, const struct sxt_error *err, enum status *ret)
{
    struct endings endings = {0};
    SXT_TRY(tell_failure(job, err, &endings));
    SXT_TRY(messages_finish(&job->messages));
    SXT_TRY(rank_usage_report(&job->ranks));
    if (endings.by_status[WRONG_USAGE] || endings.by_status[NO_ANSWER])
        *ret = endings.by_status[WRONG_USAGE] ? WRONG_USAGE : NO_ANSWER;
    else if (job->ranks.out_of_step)
        return sxt_fail(SXT_E_IO, "the ranks fell out of step; are they all the same build?");
    else
        *ret = job->invocation ? status_of_answer(job->invocation, job->messages.saw_damage) : DONE;
    return NULL;
}

int main(int argc, char **argv)
{
    terminal_finish_dying(argv[0]);
    SXT_AUTO(rank_job)
    struct rank_job job = {.messages = {.team = &job.ranks.team, .lock = PTHREAD_MUTEX_INITIALIZER}};
    ranks_start(&job.ranks, &argc, &argv);
    set_up_process();
    SXT_AUTO(sxt_error) struct sxt_error *err = run(&job, argv + (argc > 0));
    ranks_regroup(&job.ranks, err);
    enum status status = NO_ANSWER;
    SXT_AUTO(sxt_error) struct sxt_error *unconcluded = conclude(&job, err, &status);
    bool leads = sxt_team_leads(&job.ranks.team);
    if (unconcluded && leads)
        terminal_say(NULL, unconcluded->message);
    ranks_stop(&job.ranks);
    // The leader's status is the job's. Another's would have mpirun end the leader before its last messages.
    return leads ? (int)status : DONE;
}
