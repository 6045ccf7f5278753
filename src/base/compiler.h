// compiler.h: the few GCC and Clang extensions that the code relies on, and scope guards.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define SXT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SXT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SXT_ALWAYS_INLINE static inline __attribute__((always_inline))
#define SXT_NOINLINE __attribute__((noinline))
#define SXT_COLD __attribute__((cold))
#define SXT_MUST_USE __attribute__((warn_unused_result))
#define SXT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define SXT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
// These evaluate their arguments twice.
#define SXT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SXT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SXT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum { SXT_CACHE_LINE = 64 };

typedef __int128 sxt_i128;
typedef unsigned __int128 sxt_u128;

// `SXT_AUTO(sxt_thing) struct sxt_thing *thing = ...` releases the thing when its scope ends.
#define SXT_AUTO(type) __attribute__((cleanup(type##_cleanup)))

// Enables SXT_AUTO for pointers to `struct type`, given a `type_destroy` that accepts NULL.
#define SXT_DEFINE_AUTO(type)                                                                                \
    static inline void type##_cleanup(struct type **pointer)                                                 \
    {                                                                                                        \
        type##_destroy(*pointer);                                                                            \
    }

// Enables SXT_AUTO for values of `struct type`, given a `type_deinit`.
#define SXT_DEFINE_AUTO_VALUE(type)                                                                          \
    static inline void type##_cleanup(struct type *value)                                                    \
    {                                                                                                        \
        type##_deinit(value);                                                                                \
    }

// The same for a struct of which only one member needs releasing: `release` gets its address.
#define SXT_DEFINE_AUTO_MEMBER(type, member, release)                                                        \
    static inline void type##_cleanup(struct type *value)                                                    \
    {                                                                                                        \
        release(&value->member);                                                                             \
    }

static inline void sxt_memory_cleanup(void *pointer)
{
    free(*(void **)pointer);
}

// For a pointer to anything from malloc.
#define SXT_AUTO_FREE SXT_AUTO(sxt_memory)

// Hands a guarded pointer over: gives its value and leaves NULL behind.
#define SXT_TAKE(pointer)                                                                                    \
    ({                                                                                                       \
        __typeof__(pointer) taken_ = (pointer);                                                              \
        (pointer) = NULL;                                                                                    \
        taken_;                                                                                              \
    })
