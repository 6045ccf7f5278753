// classes.h: loads metadata in tests, and shows field classes as short text to compare with.
#pragma once

#include "ctf/metadata.h"

// Aliases u8, u16, u32, u64, s8 and char, and a little-endian trace block with nothing else. All on one line.
#define TSDL_TYPES                                                                                           \
    "typealias integer { size = 8; } := u8; typealias integer { size = 16; } := u16;"                        \
    "typealias integer { size = 32; } := u32; typealias integer { size = 64; } := u64;"                      \
    "typealias integer { size = 8; signed = true; } := s8;"                                                  \
    "typealias integer { size = 8; encoding = UTF8; } := char;"
#define TSDL_START TSDL_TYPES "trace { byte_order = le; };"

// Parses a copy of exactly the text's size, so that a sanitizer sees any read past its end.
struct sxt_error *try_metadata(struct sxt_str text, struct sxt_monitor *monitor,
                               struct sxt_trace_class **ret);
// Fails the test if the text does not load.
struct sxt_trace_class *load_metadata(const char *text);
// Fails the test unless the text is refused with this code, and with `cause` in the error's description.
void assert_refused(const char *text, enum sxt_code code, const char *cause);

// Compares a field class with its sketch, such as "{n:u8>128 s:text[<128] v:<129{a=0..3:f32 b=4:[2]s8}}":
//   u8 s8 f32 bits128   a number, then `be`, a base such as `#16`, and labels such as `(a=1|3..4 b=2)`
//   text blob [N]T      [N] is a static length, and [<N] one from slot N
//   <N{...}             a variant by slot N, with the values that choose each option
//   @N >N !N ~          an alignment other than 8, the slot that it fills, its roles in hex, hidden
void assert_field(const struct sxt_field_class *field, const char *sketch);
