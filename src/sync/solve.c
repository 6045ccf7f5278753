#include "sync/solve.h"

#include "sync/fitting.h"

struct sxt_error *sxt_solve(struct sxt_evidence *evidence, const struct sxt_solve_options *options,
                            struct sxt_solution **ret)
{
    if (options->reference != SXT_NONE && options->reference >= evidence->host_count)
        return sxt_fail(SXT_E_USAGE, "there is no host %u to take as the reference", options->reference);
    SXT_AUTO(sxt_solution) struct sxt_solution *solution = NULL;
    SXT_TRY(sxt_solution_create(evidence->host_count, &solution));
    struct sxt_fitting fitting = {.evidence = evidence, .options = options, .solution = solution};
    struct sxt_error *err = sxt_fit_links(&fitting);
    if (!err)
        err = sxt_reduce(&fitting);
    sxt_arena_deinit(&fitting.scratch);
    if (!err)
        *ret = SXT_TAKE(solution);
    return err;
}
