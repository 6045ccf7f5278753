#include "cli/help.h"

#include "analysis/options.h"
#include "cli/commands.h"
#include "cli/record.h"
#include "import/import.h"
#include "table/human.h"

enum { USUAL_WIDTH = 80, WIDEST = 100, NARROWEST = 50, NAME_COLUMN = 13, OPTION_COLUMN = 26 };

enum { FIRST_EXAMPLES = 5 }; // The commands that a newcomer wants come first.

const char help_statuses[] =
    "0 done, 1 no answer, 2 wrong usage, 3 part of the input is damaged, 4 a --check does not hold.";

void help_purpose(struct sxt_text *out)
{
    sxt_text_add(out,
                 "Sextant reads CTF traces, such as LTTng's, and finds what was slow. A TRACE is a folder, "
                 "searched at any depth, a trace's metadata file, a tar or zip archive, or a file of ");
    sxt_list_formats(out);
    sxt_text_char(out, '.');
}

struct help_page {
    struct sxt_text *out;
    size_t width;
    bool bold;
    struct sxt_text term, meaning; // Of the entry being built.
};

static void add_heading(struct help_page *page, const char *heading)
{
    sxt_text_printf(page->out, page->bold ? "\n\033[1m%s:\033[0m\n" : "\n%s:\n", heading);
}

// Each line is wrapped to the page, unless it is indented: those are commands to copy.
static void add_lines(struct help_page *page, const char *text, size_t indent)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        sxt_text_repeat(page->out, ' ', indent);
        sxt_text_wrap(page->out, (struct sxt_str){text, length},
                      indent || *text == ' ' ? SIZE_MAX : page->width, 0);
        sxt_text_char(page->out, '\n');
        text += length + (text[length] == '\n');
    }
}

// Writes the term and its meaning side by side, and empties both.
static void add_entry(struct help_page *page, size_t column)
{
    size_t used = 2 + page->term.length;
    sxt_text_printf(page->out, "  %s", sxt_text_string(&page->term));
    if (used + 2 > column) {
        sxt_text_char(page->out, '\n');
        used = 0;
    }
    sxt_text_repeat(page->out, ' ', column - used);
    sxt_text_wrap(page->out, sxt_str(sxt_text_string(&page->meaning)), page->width - column, column);
    sxt_text_char(page->out, '\n');
    page->out->failed |= page->term.failed || page->meaning.failed;
    page->term.length = page->meaning.length = 0;
}

static void add_options(struct help_page *page, const char *heading, const struct sxt_option *options)
{
    if (options && options->name)
        add_heading(page, heading);
    for (const struct sxt_option *option = options; option && option->name; option++) {
        if (option->letter)
            sxt_text_printf(&page->term, "-%c, ", option->letter);
        sxt_text_printf(&page->term, "--%s", option->name);
        if (option->value)
            sxt_text_printf(&page->term, " %s", option->value);
        sxt_text_add(&page->meaning, option->help);
        if (option->fallback)
            sxt_text_printf(&page->meaning, " (default: %s)", option->fallback);
        add_entry(page, OPTION_COLUMN);
    }
}

void help_table(const struct sxt_table *table, struct sxt_text *out)
{
    sxt_text_printf(out, "%s%s: ", table->title, table->on_request ? " (only with --table)" : "");
    for (const struct sxt_column *column = table->columns; column->name; column++) {
        sxt_text_printf(out, "%s%s", column == table->columns ? "" : ", ",
                        column->type == SXT_COLUMN_KEYS ? "a column per key" : column->name);
    }
}

static void add_tables(struct help_page *page, const char *heading, const struct sxt_table *const *tables)
{
    if (tables)
        add_heading(page, heading);
    for (; tables && *tables; tables++) {
        sxt_text_add(&page->term, (*tables)->name);
        help_table(*tables, &page->meaning);
        add_entry(page, NAME_COLUMN);
    }
}

void help_usage(const struct sxt_analysis *analysis, struct sxt_text *out)
{
    const char *operands = analysis == &record_command ? " [-- COMMAND...]"
                           : analysis->compares        ? " BEFORE AFTER..."
                           : analysis->records         ? " [FILE]"
                                                       : " TRACE...";
    sxt_text_printf(out, "sextant %s [OPTION...]%s", analysis->name, analysis->no_operands ? "" : operands);
}

static void describe_command(struct help_page *page, const struct sxt_analysis *analysis)
{
    sxt_text_add(page->out, "Usage: ");
    help_usage(analysis, page->out);
    sxt_text_add(page->out, "\n\n");
    add_lines(page, analysis->description, 0);
    add_heading(page, "Examples");
    add_lines(page, analysis->examples, 2);
    add_options(page, "Options", analysis->options);
    add_options(page, "Common options", analysis->records ? NULL : sxt_common_options);
    add_tables(page, "Tables", analysis->tables);
    add_tables(page, "Tables with --at", analysis->tables_at);
}

static void describe_program(struct help_page *page)
{
    add_lines(page, "Usage: sextant COMMAND [OPTION...] TRACE...\n\n", 0);
    SXT_AUTO(sxt_text) struct sxt_text purpose = {0};
    help_purpose(&purpose);
    add_lines(page, sxt_text_string(&purpose), 0);
    add_heading(page, "Commands");
    for (size_t i = 0; command_at(i); i++) {
        sxt_text_add(&page->term, command_at(i)->name);
        sxt_text_add(&page->meaning, command_at(i)->summary);
        add_entry(page, NAME_COLUMN);
    }
    add_heading(page, "Examples");
    for (size_t i = 0; i < FIRST_EXAMPLES; i++) {
        const char *examples = sxt_analyses[i]->examples;
        sxt_text_printf(page->out, "  %.*s\n", (int)strcspn(examples, "\n"), examples);
    }
    add_options(page, "Common options", sxt_common_options);
    sxt_text_printf(&page->meaning,
                    "\nExit status: %s\n\n"
                    "'sextant help COMMAND' says more about one, and 'sextant --version' gives the version.",
                    help_statuses);
    add_lines(page, sxt_text_string(&page->meaning), 0);
    page->out->failed |= page->meaning.failed;
}

void help_describe(const struct sxt_analysis *analysis, const struct sxt_output *output, struct sxt_text *out)
{
    size_t width = output->width ? SXT_MIN(output->width, (unsigned)WIDEST) : USUAL_WIDTH;
    struct help_page page = {.out = out, .width = SXT_MAX(width, (size_t)NARROWEST), .bold = output->colour};
    if (analysis)
        describe_command(&page, analysis);
    else
        describe_program(&page);
    sxt_text_deinit(&page.term);
    sxt_text_deinit(&page.meaning);
}
