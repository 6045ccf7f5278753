#include "import/rtems/object_id.h"

#include <stdio.h>

const char *sxt_rtems_id_hex(uint32_t id, char text[SXT_RTEMS_ID_SIZE])
{
    snprintf(text, SXT_RTEMS_ID_SIZE, "0x%08x", id);
    return text;
}

const char *sxt_rtems_id_decoded(uint32_t id, char text[SXT_RTEMS_ID_SIZE])
{
    enum { CLASSIC = 2, THREADS = 1 };
    static const char *const apis[8] = {NULL, "internal", "Classic", "POSIX"};
    unsigned api = id >> 24 & 7, cls = id >> 27, index = id & 0xffff;
    if (!apis[api])
        return sxt_rtems_id_hex(id, text);
    if (cls == THREADS)
        snprintf(text, SXT_RTEMS_ID_SIZE, "0x%08x (%s %s %u)", id, apis[api],
                 api == CLASSIC ? "task" : "thread", index);
    else
        snprintf(text, SXT_RTEMS_ID_SIZE, "0x%08x (%s class %u, index %u)", id, apis[api], cls, index);
    return text;
}
