// error.h: errors that say where and why.
// A fallible function returns NULL, or an error that the caller then owns. Constructors never return
// NULL: when memory runs out they give the shared out-of-memory error, which every function here accepts.
#pragma once

#include <stdarg.h>

#include "base/compiler.h"

enum sxt_code {
    SXT_E_NO_MEMORY = 1,
    SXT_E_IO,
    SXT_E_CORRUPT,     // The input breaks its format.
    SXT_E_UNSUPPORTED, // The input is valid, but uses something that Sextant does not read.
    SXT_E_LIMIT,       // The input passes a limit in docs/limits.md.
    SXT_E_USAGE,       // The question is malformed.
    SXT_E_NOT_FOUND,   // The question has no answer: no such trace, event, field or thread.
    SXT_E_CANCELLED,   // The caller asked to stop, or the reader of the output went away.
};

#define SXT_NO_OFFSET UINT64_MAX

struct sxt_error {
    enum sxt_code code;
    char *message;           // Lower case, no full stop.
    char *hint;              // What to do about it, in one or more lines; or NULL.
    char *file;              // NULL when none is involved.
    uint64_t offset;         // Byte in file, or SXT_NO_OFFSET.
    uint64_t line, column;   // From 1; 0 when they do not apply.
    struct sxt_error *cause; // Owned; NULL at the root.
};

#define SXT_ERROR_MAKER SXT_COLD SXT_MUST_USE __attribute__((returns_nonnull))

SXT_ERROR_MAKER struct sxt_error *sxt_no_memory(void);
SXT_ERROR_MAKER SXT_PRINTF(2, 3) struct sxt_error *sxt_fail(enum sxt_code code, const char *format, ...);
SXT_ERROR_MAKER SXT_PRINTF(2, 0) struct sxt_error *sxt_vfail(enum sxt_code code, const char *format,
                                                             va_list arguments);
// "FILE: cannot ACTION: reason", from errno. `file` may be NULL.
SXT_ERROR_MAKER struct sxt_error *sxt_fail_errno(const char *file, const char *action);

// Each of these takes `err` and returns it, or the error that now owns it. `file` may be NULL.
SXT_ERROR_MAKER struct sxt_error *sxt_error_at_offset(struct sxt_error *err, const char *file,
                                                      uint64_t offset);
SXT_ERROR_MAKER struct sxt_error *sxt_error_at_line(struct sxt_error *err, const char *file, uint64_t line,
                                                    uint64_t column);
SXT_ERROR_MAKER SXT_PRINTF(2, 3) struct sxt_error *sxt_error_hint(struct sxt_error *err, const char *format,
                                                                  ...);
// The new error keeps the code of its cause.
SXT_ERROR_MAKER SXT_PRINTF(2, 3) struct sxt_error *sxt_error_wrap(struct sxt_error *cause, const char *format,
                                                                  ...);

void sxt_error_destroy(struct sxt_error *err);
SXT_DEFINE_AUTO(sxt_error)

// Takes `err`, which may be NULL, and keeps it in *first unless that holds an earlier one.
static inline void sxt_error_keep_first(struct sxt_error **first, struct sxt_error *err)
{
    if (*first)
        sxt_error_destroy(err);
    else
        *first = err;
}

// Returns from the calling function if `call` fails.
#define SXT_TRY(call)                                                                                        \
    do {                                                                                                     \
        struct sxt_error *failure_ = (call);                                                                 \
        if (SXT_UNLIKELY(failure_))                                                                          \
            return failure_;                                                                                 \
    } while (0)

// Clang's analyser ignores `returns_nonnull`, and would follow every failure as if it were a success.
#if defined(__clang_analyzer__) && !defined(SXT_DEFINES_ERRORS)
static inline struct sxt_error *sxt_surely(struct sxt_error *err)
{
    if (!err)
        __builtin_unreachable();
    return err;
}
#define sxt_no_memory() sxt_surely(sxt_no_memory())
#define sxt_fail(...) sxt_surely(sxt_fail(__VA_ARGS__))
#define sxt_fail_errno(...) sxt_surely(sxt_fail_errno(__VA_ARGS__))
#define sxt_error_at_offset(...) sxt_surely(sxt_error_at_offset(__VA_ARGS__))
#define sxt_error_at_line(...) sxt_surely(sxt_error_at_line(__VA_ARGS__))
#define sxt_error_hint(...) sxt_surely(sxt_error_hint(__VA_ARGS__))
#define sxt_error_wrap(...) sxt_surely(sxt_error_wrap(__VA_ARGS__))
#endif

// Puts "--NAME: " before the message of `err`, which it takes. NULL stays NULL.
SXT_MUST_USE struct sxt_error *sxt_option_blame(const char *name, struct sxt_error *err);

// SXT_TRY for an allocation: gives the pointer, or returns from the calling function if it is NULL.
#define SXT_TRY_ALLOC(call)                                                                                  \
    ({                                                                                                       \
        __auto_type allocated_ = (call);                                                                     \
        if (SXT_UNLIKELY(!allocated_))                                                                       \
            return sxt_no_memory();                                                                          \
        allocated_;                                                                                          \
    })
