// emit.h: from a trace class back to TSDL, which describes the very same bytes.
//
// Any name or string is safe: strings are escaped, and a field name that is no identifier is made into one.
// Booleans and bit arrays become integers, and blobs arrays of bytes. What CTF 1.8 has no way to say (LEB128,
// optional fields, UTF-16 and UTF-32, reversed bits, a variant whose tag lacks its labels) is
// SXT_E_UNSUPPORTED. Each length must be one field, and each tag a member of a structure around its variant.
#pragma once

#include "base/text.h"
#include "ctf/class.h"

SXT_MUST_USE struct sxt_error *sxt_tsdl_emit(const struct sxt_trace_class *trace, struct sxt_text *out);

// The name that gives a field one of these roles, or NULL.
const char *sxt_tsdl_role_name(enum sxt_scope scope, unsigned roles);

bool sxt_tsdl_is_identifier(const char *name);
// An option is chosen by bearing the name of one of its tag's labels. This gives that label, or NULL.
const char *sxt_tsdl_option_label(const struct sxt_field_class *tag, const struct sxt_field_class *option);

enum { SXT_UUID_TEXT_SIZE = 37 };
void sxt_uuid_text(const uint8_t uuid[16], char text[SXT_UUID_TEXT_SIZE]);
bool sxt_uuid_parse(const char *text, uint8_t uuid[16]);
