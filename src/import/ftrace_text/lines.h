// lines.h: the lines of a text file, in flat memory. It may be UTF-16, as PowerShell saves it, or compressed
// by gzip or `atrace -z`.
#pragma once

#include <iconv.h>
#include <zlib.h>

#include "base/monitor.h"
#include "base/text.h"
#include "base/value.h"

enum { SXT_LONGEST_LINE = 1 << 17 };

// Set `fd` to -1.
struct sxt_line_reader {
    int fd;
    const char *path;
    struct sxt_monitor *monitor;
    uint64_t size, offset;
    enum { SXT_PLAIN_LINES, SXT_DEFLATED_LINES, SXT_WIDE_LINES } form;
    z_stream inflater;
    iconv_t converter;
    char *raw, *text;
    size_t at, filled; // In `text`.
    bool ended, skipping;
    struct sxt_error *flaw; // What ended the text early, for the caller to take.

    // Of the last line.
    uint64_t number;
    bool too_long, unended;
};

SXT_MUST_USE struct sxt_error *sxt_line_reader_init(struct sxt_line_reader *reader, const char *path,
                                                    struct sxt_monitor *monitor);
void sxt_line_reader_deinit(struct sxt_line_reader *reader);
SXT_DEFINE_AUTO_VALUE(sxt_line_reader)

// Without blanks at its end, and good until the next call. Its data is NULL after the last.
SXT_MUST_USE struct sxt_error *sxt_line_next(struct sxt_line_reader *reader, struct sxt_str *ret);
