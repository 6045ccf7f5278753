#include "cli/commands.h"

#include "cli/record.h"
#include "cli/report.h"
#include "cli/sql.h"
#include "cli/view.h"

// Described as analyses are, but only the program can run them.
static const struct sxt_analysis *const own_commands[] = {
    &record_command,
    &sql_command,
    &view_command,
    &report_command,
};

const struct sxt_analysis *command_at(size_t index)
{
    size_t analyses = 0;
    while (sxt_analyses[analyses])
        analyses++;
    if (index < analyses)
        return sxt_analyses[index];
    return index - analyses < SXT_COUNT(own_commands) ? own_commands[index - analyses] : NULL;
}

struct sxt_error *command_find(const char *name, const struct sxt_analysis *unlisted,
                               const struct sxt_analysis **ret)
{
    *ret = unlisted;
    for (size_t i = 0; *ret && strcmp((*ret)->name, name) != 0; i++)
        *ret = command_at(i);
    return *ret ? NULL : sxt_analysis_find(name, ret);
}
