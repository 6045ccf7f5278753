#include "mpi/ranks.h"

#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "cli/process.h"
#include "cli/terminal.h"

// Open MPI leaks when it starts, in its own threads, and when it unloads its plug-ins at the end. So
// LeakSanitizer, in a build that has it, ignores the first two and looks before the last. The program's own
// leaks still count. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are its
// own.
__attribute__((weak)) void __lsan_disable(void), __lsan_enable(void), __lsan_do_leak_check(void);

const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libpmix.so\nleak:libopen-pal.so\nleak:libopen-rte.so\nleak:libevent\n";
}

const char *__lsan_default_options(void);
const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void call_if_present(void (*function)(void))
{
    if (function)
        function();
}

enum collective_step { GIVE_UP, FINISH, EXCHANGE, TRANSFER, BROADCAST, REDUCE };

enum { EAGER_POLLS = 50, LONGEST_NAP_NS = 5000000 };

// MPI's own wait spins, and would take a core from the ranks and threads that are being waited for.
static void await(MPI_Request *requests, int count)
{
    double start = MPI_Wtime();
    for (int done = 0, polls = 0; MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE), !done;) {
        if (polls < EAGER_POLLS) {
            polls++;
            sched_yield();
            continue;
        }
        double nap = SXT_MIN((MPI_Wtime() - start) * 1e9 / 16, (double)LONGEST_NAP_NS);
        nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
    }
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that `await` waits.

static struct sxt_error *vote(struct ranks *ranks, enum collective_step step)
{
    if (!ranks->stopped) {
        int least[] = {(int)step, -(int)step};
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, least, 2, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
        await(&request, 1);
        ranks->out_of_step |= least[0] != GIVE_UP && least[0] != -least[1];
        ranks->stopped = least[0] <= FINISH || least[0] != -least[1];
    }
    return ranks->stopped ? sxt_fail(SXT_E_CANCELLED, "another rank has stopped") : NULL;
}

static struct sxt_error *check_size(uint64_t bytes)
{
    return bytes > INT_MAX ? sxt_fail(SXT_E_LIMIT, "ranks cannot pass each other more than 2 GiB at once")
                           : NULL;
}

static struct sxt_error *make_room(struct sxt_text *text, uint64_t bytes)
{
    SXT_TRY(check_size(bytes));
    text->length = 0;
    if (bytes && !sxt_text_reserve(text, bytes))
        return sxt_no_memory();
    text->length = bytes;
    return NULL;
}

static struct sxt_error *exchange(struct sxt_team *team, const struct sxt_text *out, struct sxt_text *in)
{
    struct ranks *ranks = (struct ranks *)team;
    MPI_Request *requests = ranks->requests;
    uint64_t *sizes_in = ranks->sizes + team->size;
    for (uint32_t peer = 0; peer < team->size; peer++)
        ranks->sizes[peer] = out[peer].length;
    SXT_TRY(vote(ranks, EXCHANGE));
    MPI_Ialltoall(ranks->sizes, 1, MPI_UINT64_T, sizes_in, 1, MPI_UINT64_T, MPI_COMM_WORLD, requests);
    await(requests, 1);
    for (uint32_t peer = 0; peer < team->size; peer++)
        SXT_TRY(make_room(&in[peer], sizes_in[peer]));

    SXT_TRY(vote(ranks, TRANSFER));
    int count = 0;
    for (int peer = 0; peer < (int)team->size; peer++) {
        if (in[peer].length)
            MPI_Irecv(in[peer].data, (int)in[peer].length, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                      &requests[count++]);
        if (out[peer].length)
            MPI_Isend(out[peer].data, (int)out[peer].length, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                      &requests[count++]);
        ranks->bytes_sent += peer == (int)team->rank ? 0 : out[peer].length;
    }
    await(requests, count);
    return NULL;
}

static struct sxt_error *broadcast(struct sxt_team *team, struct sxt_text *bytes)
{
    struct ranks *ranks = (struct ranks *)team;
    MPI_Request request;
    uint64_t size = bytes->length;
    SXT_TRY(vote(ranks, BROADCAST));
    MPI_Ibcast(&size, 1, MPI_UINT64_T, SXT_LEADER, MPI_COMM_WORLD, &request);
    await(&request, 1);
    SXT_TRY(sxt_team_leads(team) ? check_size(size) : make_room(bytes, size));

    SXT_TRY(vote(ranks, TRANSFER));
    if (!size)
        return NULL;
    MPI_Ibcast(bytes->data, (int)size, MPI_BYTE, SXT_LEADER, MPI_COMM_WORLD, &request);
    await(&request, 1);
    ranks->bytes_sent += sxt_team_leads(team) && team->size > 1 ? size : 0;
    return NULL;
}

static struct sxt_error *reduce(struct sxt_team *team, enum sxt_reduction how, int64_t *values, size_t count)
{
    struct ranks *ranks = (struct ranks *)team;
    MPI_Request request;
    SXT_TRY(check_size(count * sizeof(*values)));
    SXT_TRY(vote(ranks, REDUCE));
    if (!count)
        return NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values, (int)count, MPI_INT64_T, how == SXT_SUM ? MPI_SUM : MPI_MIN,
                   MPI_COMM_WORLD, &request);
    await(&request, 1);
    ranks->bytes_sent += team->size > 1 ? count * sizeof(*values) : 0;
    return NULL;
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static void abort_job(const char *why)
{
    terminal_say(NULL, why);
    MPI_Abort(MPI_COMM_WORLD, NO_ANSWER);
}

void ranks_start(struct ranks *ranks, int *argc, char ***argv)
{
    int threading, rank, size, length;
    char machine[MPI_MAX_PROCESSOR_NAME];
    call_if_present(__lsan_disable);
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &threading);
    call_if_present(__lsan_enable);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(machine, &length);
    *ranks =
        (struct ranks){.team = {(uint32_t)rank, (uint32_t)size, ranks->name, exchange, broadcast, reduce},
                       .sizes = calloc((size_t)size, 2 * sizeof(uint64_t)),
                       .requests = calloc((size_t)size, 2 * sizeof(MPI_Request))};
    (void)snprintf(ranks->name, sizeof(ranks->name), "rank %d on %.*s", rank, length, machine);
    if (!ranks->sizes || !ranks->requests)
        abort_job("out of memory");
    if (threading < MPI_THREAD_FUNNELED)
        abort_job("this MPI library does not allow threads");
}

void ranks_regroup(struct ranks *ranks, bool failed)
{
    sxt_error_destroy(vote(ranks, failed ? GIVE_UP : FINISH));
    ranks->stopped = false;
}

void ranks_stop(struct ranks *ranks)
{
    ranks_regroup(ranks, true);
    free(ranks->sizes);
    free(ranks->requests);
    call_if_present(__lsan_do_leak_check);
    MPI_Finalize();
}
