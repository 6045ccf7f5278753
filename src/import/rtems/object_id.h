// object_id.h: RTEMS object ids for people. Bits 0-15 are the index, 16-23 the node, 24-26 the API and 27-31
// the class.
#pragma once

#include "base/compiler.h"

enum { SXT_RTEMS_ID_SIZE = 64 };

// Both write into `text` and return it: "0x0a010001", and "0x0a010001 (Classic task 1)".
const char *sxt_rtems_id_hex(uint32_t id, char text[SXT_RTEMS_ID_SIZE]);
const char *sxt_rtems_id_decoded(uint32_t id, char text[SXT_RTEMS_ID_SIZE]);
