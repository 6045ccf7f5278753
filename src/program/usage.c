#include "program/usage.h"

enum { FEW_SPACES = 4096, MAX_SPACES_IN_USE = 200000, MAX_BLOCKS = 2000000, MAX_STEPS = 100000000 };

// No allocator gives more at once, and sums of such cannot overflow.
#define MAX_BLOCK_SIZE (UINT64_C(1) << 41)

static const char end_earlier[] = "End earlier with --end, or record fewer programs.";

static struct sxt_error *find_space(struct sxt_usage *usage, struct sxt_account_key key, uint32_t *ret)
{
    for (*ret = 0; !key.own_space && *ret < usage->spaces.count; ++*ret)
        if (sxt_space_at(usage, *ret)->host == key.host)
            return NULL;
    *ret = (uint32_t)usage->spaces.count;
    return sxt_paged_push(&usage->spaces,
                          &(struct sxt_space){.host = key.host,
                                              .free_slot = SXT_NONE,
                                              .gap = sxt_next_gap(usage->gaps, key.host, SXT_NS_MIN)});
}

static struct sxt_error *look_up(struct sxt_usage *usage, struct sxt_account_key key, uint32_t *ret)
{
    if (!usage->accounts.pager) {
        usage->accounts = SXT_PAGED(&usage->pager, struct sxt_account);
        usage->spaces = SXT_PAGED(&usage->pager, struct sxt_space);
        usage->steps = SXT_PAGED(&usage->pager, struct sxt_usage_step);
        usage->keys = SXT_STRING_TABLE(&usage->pager);
    }
    // With the low bits last, processes in a row are found close together.
    struct {
        struct sxt_account_key high;
        char low;
    } split = {key, (char)(key.pid & 0x7f)};
    split.high.pid >>= 7;
    SXT_TRY(
        sxt_string_table_intern(&usage->keys, (struct sxt_str){(const char *)&split, sizeof(key) + 1}, ret));
    if (*ret < usage->accounts.count)
        return NULL;
    struct sxt_account account = {.host = key.host, .pid = key.pid, .tid = key.tid, .peak_time = SXT_NO_TIME};
    SXT_TRY(find_space(usage, key, &account.space));
    return sxt_paged_push(&usage->accounts, &account);
}

struct sxt_error *sxt_usage_account(struct sxt_usage *usage, struct sxt_account_key key, uint32_t *ret)
{
    if (!usage->accounts.count || memcmp(&key, &usage->last_key, sizeof(key)) != 0)
        SXT_TRY(look_up(usage, key, &usage->last_account));
    usage->last_key = key;
    *ret = usage->last_account;
    return NULL;
}

void sxt_account_rename(struct sxt_account *account, struct sxt_value name)
{
    if (name.kind != SXT_STRING || !name.s.length)
        return;
    size_t length = SXT_MIN(name.s.length, sizeof(account->name) - 1);
    memcpy(account->name, name.s.data, length);
    account->name[length] = 0;
}

static uint64_t step_width(const struct sxt_usage *usage)
{
    return (uint64_t)sxt_ns_sub(usage->span.end, usage->span.begin) / usage->step_count + 1;
}

sxt_ns sxt_usage_step_start(const struct sxt_usage *usage, size_t step)
{
    return sxt_ns_clamp(usage->span.begin + (sxt_i128)step * step_width(usage));
}

static struct sxt_error *set_held(struct sxt_usage *usage, struct sxt_account *account, sxt_ns time,
                                  uint64_t held)
{
    uint64_t before = account->held;
    account->held = held;
    if (time < usage->span.begin) {
        account->held_before = account->peak = held;
        account->peak_time = held ? usage->span.begin : SXT_NO_TIME;
        return NULL;
    }
    if (held > account->peak) {
        account->peak = held;
        account->peak_time = time;
    }
    if (!account->steps_end) {
        if (usage->steps.count > MAX_STEPS)
            return sxt_too_many("steps in the timelines of all processes", MAX_STEPS,
                                "Ask for fewer --steps.");
        SXT_TRY(sxt_paged_extend(&usage->steps, usage->steps.count + usage->step_count));
        account->steps_end = usage->steps.count;
    }
    uint64_t index = (uint64_t)sxt_ns_sub(time, usage->span.begin) / step_width(usage);
    struct sxt_usage_step *step = sxt_step_at(usage, account, SXT_MIN(index, usage->step_count - 1));
    uint64_t peak = SXT_MAX(before, held);
    *step = (struct sxt_usage_step){SXT_MAX(step->peak, peak), held, true};
    return NULL;
}

static void empty_space(struct sxt_usage *usage, struct sxt_space *space)
{
    if (!space->blocks.count)
        return;
    usage->spaces_in_use--;
    usage->block_count -= space->addresses.count;
    sxt_map_deinit(&space->addresses);
    free(space->blocks.items);
    *space = (struct sxt_space){.host = space->host, .free_slot = SXT_NONE, .gap = space->gap};
}

// Afterwards `time` lies in a gap if it is not before the space's next.
static struct sxt_error *pass_gaps(struct sxt_usage *usage, struct sxt_space *space, sxt_ns time)
{
    if (SXT_LIKELY(time < space->gap.begin))
        return NULL;
    for (size_t i = 0; i < space->blocks.count; i++) {
        const struct sxt_block *block = &space->blocks.items[i];
        if (block->account == SXT_NONE || !block->size)
            continue;
        struct sxt_account *account = sxt_account_at(usage, block->account);
        account->uncertain += block->size;
        SXT_TRY(set_held(usage, account, space->gap.begin, account->held - block->size));
    }
    empty_space(usage, space);
    space->gap = sxt_next_gap(usage->gaps, space->host, time);
    return NULL;
}

enum ending { FREED, REPLACED, PERHAPS_FREED };

static struct sxt_error *release(struct sxt_usage *usage, struct sxt_space *space, uint32_t slot, sxt_ns time,
                                 enum ending ending)
{
    struct sxt_block block = space->blocks.items[slot];
    space->blocks.items[slot] = (struct sxt_block){.account = SXT_NONE, .site = space->free_slot};
    space->free_slot = slot;
    usage->block_count--;
    // Among many processes, one that holds nothing has most likely ended.
    if (!space->addresses.count && usage->spaces_in_use > FEW_SPACES)
        empty_space(usage, space);
    if (block.time == SXT_NS_MAX)
        return NULL;
    struct sxt_account *account = sxt_account_at(usage, block.account);
    if (ending == PERHAPS_FREED)
        account->uncertain += block.size;
    else if (time >= usage->span.begin)
        ++*(ending == FREED ? &account->frees : &account->missing_frees);
    return set_held(usage, account, time, account->held - block.size);
}

static struct sxt_error *store(struct sxt_usage *usage, struct sxt_space *space, uint64_t address,
                               struct sxt_block block)
{
    if (++usage->block_count > MAX_BLOCKS)
        return sxt_too_many("blocks or pages in use", MAX_BLOCKS, end_earlier);
    if (!space->blocks.count && ++usage->spaces_in_use > MAX_SPACES_IN_USE)
        return sxt_too_many("processes that hold blocks at once", MAX_SPACES_IN_USE, end_earlier);
    uint32_t slot = space->free_slot;
    if (slot == SXT_NONE) {
        slot = (uint32_t)space->blocks.count;
        SXT_TRY(SXT_PUSH(&space->blocks, block));
    } else {
        space->free_slot = space->blocks.items[slot].site;
        space->blocks.items[slot] = block;
    }
    return sxt_map_put(&space->addresses, address, slot);
}

struct sxt_error *sxt_usage_allocate(struct sxt_usage *usage, uint64_t address, struct sxt_block block,
                                     bool chosen)
{
    struct sxt_account *account = sxt_account_at(usage, block.account);
    struct sxt_space *space = sxt_space_at(usage, account->space);
    SXT_TRY(pass_gaps(usage, space, block.time));
    block.size = chosen ? SXT_MIN(block.size, MAX_BLOCK_SIZE) : 0;
    if (block.time >= usage->span.begin)
        account->allocated += block.size;
    if (block.time >= space->gap.begin) {
        account->uncertain += block.size;
        return NULL;
    }
    uint32_t earlier = sxt_map_remove(&space->addresses, address);
    if (earlier != SXT_NONE)
        SXT_TRY(release(usage, space, earlier, block.time, REPLACED));
    if (chosen)
        SXT_TRY(set_held(usage, account, block.time, account->held + block.size));
    else
        block.time = SXT_NS_MAX;
    return store(usage, space, address, block);
}

struct sxt_error *sxt_usage_free(struct sxt_usage *usage, uint32_t account, uint64_t address, sxt_ns time,
                                 bool *found)
{
    struct sxt_space *space = sxt_space_at(usage, sxt_account_at(usage, account)->space);
    SXT_TRY(pass_gaps(usage, space, time));
    uint32_t slot = sxt_map_remove(&space->addresses, address);
    *found = slot != SXT_NONE;
    return *found ? release(usage, space, slot, time, FREED) : NULL;
}

struct sxt_error *sxt_usage_doubt(struct sxt_usage *usage, uint32_t host, uint64_t address, sxt_ns time)
{
    for (size_t i = 0; i < usage->spaces.count; i++) {
        struct sxt_space *space = sxt_space_at(usage, i);
        if (space->host != host)
            continue;
        SXT_TRY(pass_gaps(usage, space, time));
        uint32_t slot = sxt_map_remove(&space->addresses, address);
        if (slot != SXT_NONE)
            SXT_TRY(release(usage, space, slot, time, PERHAPS_FREED));
    }
    return NULL;
}

struct sxt_error *sxt_usage_close(struct sxt_usage *usage)
{
    for (size_t i = 0; i < usage->spaces.count; i++)
        SXT_TRY(pass_gaps(usage, sxt_space_at(usage, i), usage->span.end));
    return NULL;
}

void sxt_usage_deinit(struct sxt_usage *usage)
{
    for (size_t i = 0; i < usage->spaces.count; i++)
        empty_space(usage, sxt_space_at(usage, i));
    sxt_paged_deinit(&usage->spaces);
    sxt_paged_deinit(&usage->accounts);
    sxt_paged_deinit(&usage->steps);
    sxt_string_table_deinit(&usage->keys);
    sxt_pager_deinit(&usage->pager);
    *usage = (struct sxt_usage){.gaps = usage->gaps, .span = usage->span, .step_count = usage->step_count};
}
