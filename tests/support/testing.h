// testing.h: cmocka with the headers that it needs, and assertions for Sextant's errors and memory.
#pragma once

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/text.h"

// Fails with the error's own words.
static inline void assert_ok(struct sxt_error *err)
{
    if (!err)
        return;
    struct sxt_text text = {0};
    sxt_error_describe(err, &text);
    fail_msg("%s", sxt_text_string(&text));
    abort(); // Not reached, which cmocka does not declare.
}

// Passes on the result of an allocation that the test cannot do without.
static inline void *must(void *memory)
{
    if (!memory)
        assert_ok(sxt_no_memory());
    return memory;
}
