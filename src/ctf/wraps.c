#include "ctf/wraps.h"

enum { MOST_STEPS = 1 << 16 };

bool sxt_wraps_go_back(struct sxt_wraps *wraps, uint64_t bit, uint64_t back, uint64_t mask, uint64_t clock)
{
    sxt_long_step step = (sxt_long_step)back << 64 | bit;
    if (wraps->rule == SXT_WRAPS_FORWARD)
        return (sxt_u128)clock + mask - sxt_largest_step_back(mask) > wraps->end_clock;
    if (clock < wraps->floor)
        return false;
    if (wraps->rule == SXT_WRAPS_BY_BOUND)
        return step < wraps->least_forward;
    bool goes_back = back <= sxt_largest_step_back(mask);
    struct sxt_wrap_survey *survey = wraps->survey;
    if (!survey)
        return goes_back;
    survey->mask = mask;
    survey->back_count += goes_back;
    survey->earliest = goes_back ? SXT_MIN(survey->earliest, clock) : survey->earliest;
    SXT_AUTO(sxt_error)
    struct sxt_error *err = survey->steps.count < MOST_STEPS ? SXT_PUSH(&survey->steps, step) : NULL;
    survey->failed |= err != NULL;
    return goes_back;
}

static int compare_steps(const void *left, const void *right)
{
    return SXT_COMPARE(*(const sxt_long_step *)left, *(const sxt_long_step *)right);
}

// As many steps go back as bring the last event within a wrap of the bound: those that go back least.
sxt_long_step sxt_wraps_settle(struct sxt_wrap_survey *survey, uint64_t clock, uint64_t bound)
{
    sxt_long_step by_size = (sxt_long_step)(sxt_largest_step_back(survey->mask) + 1) << 64;
    sxt_i128 wrap = (sxt_i128)survey->mask + 1, excess = (sxt_i128)clock - bound;
    // Some tracers stamp a packet's end a little before its last event.
    excess -= excess > 0 && excess <= sxt_largest_step_back(survey->mask) ? excess : 0;
    sxt_i128 back_count = survey->back_count + (excess > 0 ? (excess + wrap - 1) / wrap : excess / wrap);
    if (!back_count)
        return 0;
    // A bound that no reading meets says nothing.
    if (back_count < 0 || back_count > survey->steps.count || survey->steps.count == MOST_STEPS)
        return by_size;
    SXT_SORT(&survey->steps, compare_steps);
    return survey->steps.items[back_count - 1] + 1;
}
