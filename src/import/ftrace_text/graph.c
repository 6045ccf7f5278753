#include "import/ftrace_text/graph.h"

#include "import/tracepoints/take.h"

enum { MOST_COLUMNS = 4 };

static bool take_comment(struct sxt_str *text, struct sxt_str *ret)
{
    if (!sxt_take_literal(text, "/*"))
        return false;
    const char *end = sxt_str_end(*text);
    end -= text->length >= 2 && end[-2] == '*' && end[-1] == '/' ? 2 : 0;
    *ret = sxt_str_trim(sxt_str_between(text->data, end));
    return true;
}

// Return values, arguments and remarks may be shown too, and are left out.
static bool parse_call(struct sxt_str text, struct sxt_graph_line *ret)
{
    size_t length = text.length;
    sxt_take_blanks(&text);
    ret->depth = (uint32_t)(SXT_MAX(length - text.length, (size_t)2) - 2) / 2;
    ret->text = sxt_str("");
    if (take_comment(&text, &ret->text)) {
        ret->kind = SXT_GRAPH_EVENT;
        return true;
    }
    if (sxt_take_literal(&text, "}")) {
        struct sxt_str remark;
        sxt_take_blanks(&text);
        if (take_comment(&text, &remark))
            ret->text = sxt_take_until(&remark, ' ');
        ret->kind = SXT_GRAPH_EXIT;
        return true;
    }
    struct sxt_str name = sxt_take_until(&text, '(');
    ret->text = sxt_take_until(&name, ' '); // A module may follow.
    ret->kind = sxt_str_find(text, ") {") ? SXT_GRAPH_ENTRY : SXT_GRAPH_LEAF;
    return ret->text.length && sxt_is_word_character(*ret->text.data) &&
           (ret->kind == SXT_GRAPH_ENTRY || sxt_str_find(text, ");"));
}

static bool parse_duration(struct sxt_str column, struct sxt_graph_line *ret)
{
    column = sxt_str_trim(column);
    if (!column.length)
        return true;
    if (*column.data && strchr("+!#*@$", *column.data)) // How long it is, at a glance.
        column = sxt_str_trim(sxt_str_between(column.data + 1, sxt_str_end(column)));
    uint64_t duration;
    if (!sxt_take_decimal(&column, 3, &duration) || !sxt_str_is(sxt_str_trim(column), "us"))
        return false;
    ret->duration = duration;
    return ret->has_duration = true;
}

bool sxt_parse_graph_body(struct sxt_str body, struct sxt_graph_line *ret)
{
    if (!sxt_take_literal(&body, "funcgraph_entry:") && !sxt_take_literal(&body, "funcgraph_exit:"))
        return false;
    *ret = (struct sxt_graph_line){.has_time = true, .has_task = true};
    return parse_duration(sxt_take_until(&body, '|'), ret) && parse_call(body, ret) &&
           ret->kind != SXT_GRAPH_EVENT;
}

static bool take_time(struct sxt_str *line, uint64_t *ret)
{
    struct sxt_str rest = sxt_str_trim(*line);
    if (!sxt_take_decimal(&rest, 9, ret) || !sxt_take_literal(&rest, " |"))
        return false;
    *line = rest;
    return true;
}

static bool take_cpu(struct sxt_str *line, uint32_t *ret)
{
    struct sxt_str rest = sxt_str_trim(*line);
    uint64_t cpu;
    if (!sxt_take_digits(&rest, 10, &cpu) || cpu >= SXT_FTRACE_MOST_CPUS || !sxt_take_literal(&rest, ") "))
        return false;
    *ret = (uint32_t)cpu;
    *line = rest;
    return true;
}

static bool is_flags(struct sxt_str column)
{
    return column.length >= 4 && column.length <= 7 && !memchr(column.data, ' ', column.length) &&
           !memchr(column.data, '(', column.length);
}

bool sxt_parse_graph_line(struct sxt_str line, struct sxt_line_heading *heading, struct sxt_graph_line *ret)
{
    *heading = (struct sxt_line_heading){.context.pid = -1};
    *ret = (struct sxt_graph_line){.has_time = take_time(&line, &heading->context.time)};
    if (!take_cpu(&line, &heading->cpu) && !ret->has_time)
        return false;
    bool has_columns = ret->has_time;
    for (unsigned i = 0; i < MOST_COLUMNS && memchr(line.data, '|', line.length); i++) {
        struct sxt_str rest = line, column = sxt_str_trim(sxt_take_until(&rest, '|'));
        if (sxt_str_starts(column, "====") || sxt_str_starts(column, "<===")) { // Around an interrupt.
            ret->kind = SXT_GRAPH_DECORATION;
            return true;
        }
        if (!ret->has_task && !sxt_str_starts(column, "/*") &&
            sxt_parse_task(column, SXT_COMM_BYTES, &heading->context))
            ret->has_task = true;
        else if (!parse_duration(column, ret) && !is_flags(column))
            break;
        line = rest;
        has_columns = true;
    }
    const char *arrow = has_columns ? NULL : sxt_str_find(line, " => ");
    if (!arrow)
        return has_columns && parse_call(line, ret);
    ret->kind = SXT_GRAPH_SWITCH;
    ret->has_task =
        sxt_parse_task(sxt_str_between(arrow + 4, sxt_str_end(line)), SXT_COMM_BYTES, &heading->context);
    return ret->has_task;
}
