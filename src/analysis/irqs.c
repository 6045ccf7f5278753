// irqs: how long interrupt handlers and softirqs took (docs/kernel.md).
#include "analysis/analysis.h"
#include "present/timing_tables.h"
#include "timing/observers.h"

static const struct sxt_column summary_columns[] = {SXT_TIMING_SUMMARY_COLUMNS, {0}};
static const struct sxt_column worst_columns[] = {
    SXT_TIMING_WORST_COLUMNS(0), {"nested", SXT_COLUMN_DURATION, SXT_COLUMN_SPARE}, {0}};

static const struct sxt_table summary = {
    .name = "summary", .title = "Interrupts", .columns = summary_columns};
static const struct sxt_table worst = {
    .name = "worst", .title = "Longest interrupts", .columns = worst_columns};

// Any one sort of interrupt will do.
static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    uint64_t kinds = sxt_kernel_kinds(set, NULL);
    bool zephyr;
    SXT_TRY(sxt_zephyr_irqs_declared(set, &zephyr));
    if (zephyr || (kinds & SXT_IRQ_ENTRIES && kinds & SXT_IRQ_EXITS))
        return NULL;
    return sxt_find_lack(set, SXT_NEED(INTERRUPTS), lack);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    static const struct sxt_timing_kind kind = {
        .summary = &summary,
        .worst = &worst,
        .things = "interrupts",
        .no_start = "exits with no entry",
        .no_end = "entries with no exit",
        .replay = sxt_interrupts_replay,
        .replay_others = sxt_zephyr_irqs_replay,
    };
    SXT_TRY(sxt_require(query->set, missing));
    SXT_AUTO(sxt_timing) struct sxt_timing timing = {0};
    SXT_TRY(sxt_timing_measure(&timing, &kind, query, args, NULL));
    return sxt_report_timing(&timing);
}

const struct sxt_analysis sxt_irqs_analysis = {
    .name = "irqs",
    .summary = "how long interrupts and softirqs took",
    .description = "Times each interrupt handler, processor vector and softirq of a Linux kernel trace from "
                   "entry to exit, with any that nest inside it. The thread is the one that it interrupted. "
                   "It reads the interrupts of RTEMS and Zephyr too.",
    .examples = "sextant irqs TRACE\n"
                "sextant irqs --by cpu TRACE\n"
                "sextant irqs --filter 'irq == 25' --table histogram TRACE",
    SXT_TIMING_ARGUMENTS,
    .tables = (const struct sxt_table *const[]){&summary, &worst, &sxt_histogram_table, NULL},
    .checked = (const struct sxt_table *const[]){&summary, NULL},
    .explained_by = "irqs --table worst",
    .run = run,
    .missing = missing,
};
