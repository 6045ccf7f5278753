// ftrace's text.
#include <zlib.h>

#include "support/conversion.h"
#include "support/harness.h"

extern const struct sxt_input_format sxt_ftrace_text_format;

const char fuzz_words[] =
    "sched_switch: sched_wakeup: funcgraph_entry: funcgraph_exit: function: print: ip= buf= "
    "ARRAY[ ==> => <-- /* */ us 0x B| E| S| F| C| comm= saddr= src= args= TCP_CLOSE TRACE: "
    "</script \xff\xfe \r 18446744073709551615";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_conversion(&sxt_ftrace_text_format, data, size);
    return 0;
}

static const char *const seeds[] = {
    "# tracer: nop\n# entries-in-buffer/entries-written: 3/9 #P:2\n"
    "a-1 (1) [000] d.h1 1.000001: sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=R+ ==> "
    "next_comm=b next_pid=2 next_prio=120\n"
    "CPU:0 [LOST 3 EVENTS]\n"
    "b-2 (-----) [001] .... 1.000002: tracing_mark_write: S|2|load|7\n"
    "b-2 (2) [001] .... 1.000001: <stack trace>\n => f (ffff01)\n => <00007f00>\n",

    "cpus=2\n"
    "a-1 [000] 1.000000001: sched_switch: a:1 [120] S ==> b:2 [120]\n"
    "b-2 [000] 1.000000002: sys_enter: NR 257 (ffffff9c, 0, 0, 0, 0, 0)\n"
    "b-2 [000] 1.000000003: block_rq_issue: 8,0 WS 512 () 64 + 1 [b]\n"
    "b-2 [000] 1.000000004: tcp_probe: family=AF_INET src=192.0.2.1:80 dest=[::1]:9 x={1 2} y=ARRAY[0a, 0b]\n"
    "b-2 [001] 1.000000005: funcgraph_entry: 1.5 us | f();\n"
    "b-2 [001] 1.000000006: print: tracing_mark_write: B|2|draw\nmore\n",

    "a-1 0d..2. 17us+: f <-g\n"
    "a-1 0..... 18us : sys_read(fd: 3, buf: 7f00)\n"
    "a-1 0..... 19us : sys_read -> 0xfffffff5",

    " 0)               |  f() {\n"
    " 0)   2.000 us    |    g [m]();\n"
    " 0)   ==========> |\n"
    " 0)               |    /* sched_waking: comm=b pid=2 prio=120 target_cpu=000 */\n"
    " 0)  a-1 => b-2\n"
    " 5.000005 |   1)  a-1  |  d..1. | + 14.000 us   |  } /* f */\n",
};

void fuzz_make_seeds(void)
{
    for (size_t i = 0; i < SXT_COUNT(seeds); i++)
        fuzz_seed(seeds[i], strlen(seeds[i]));
    uint8_t packed[1024] = "TRACE:\n", wide[1024] = {0};
    uLongf size = sizeof(packed) - 7;
    assert_int_equal(compress(packed + 7, &size, (const Bytef *)seeds[0], strlen(seeds[0])), Z_OK);
    fuzz_seed(packed, 7 + size);
    for (size_t i = 0; seeds[2][i]; i++)
        wide[2 * i] = (uint8_t)seeds[2][i];
    fuzz_seed(wide, 2 * strlen(seeds[2]));
}
