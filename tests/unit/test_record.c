// What `record` decides and saves, on made-up machines. No tracer is started.
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "import/saved_state.h"
#include "record/binaries.h"
#include "record/choice.h"
#include "record/recorder.h"
#include "record/snapshot.h"
#include "support/temp_trace.h"
#include "support/testing.h"
#include "symbols/object.h"

static void put(const struct temp_trace *root, const char *name, const char *text)
{
    temp_trace_write(root, name, text, strlen(text));
}

static const char *below(const struct temp_trace *root, const char *name)
{
    static char path[4096];
    snprintf(path, sizeof(path), "%s/%s", root->path, name);
    return path;
}

static void assert_has(struct sxt_text *text, const char *part)
{
    if (!strstr(sxt_text_string(text), part))
        fail_msg("no '%s' in:\n%s", part, sxt_text_string(text));
}

static void assert_says(struct sxt_error *err, const char *part)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    assert_non_null(err);
    sxt_error_describe(err, &text);
    sxt_error_destroy(err);
    assert_has(&text, part);
}

static void each_obstacle_comes_with_its_remedy(void **state)
{
    (void)state;
    static const char *const remedies[][2] = {
        {"ID=debian\n", "sudo apt install linux-perf"},
        {"ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n", "sudo apt install linux-tools-$(uname -r)"},
        {"ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"", "sudo dnf install perf"},
        {"ID='opensuse-leap'\nID_LIKE='suse opensuse'\n", "sudo zypper install perf"},
        {"ID=arch\n", "sudo pacman -S perf"},
        {"NAME=debian\nID=other\n", "your distribution's package of perf"},
    };
    SXT_AUTO(temp_trace) struct temp_trace *root = temp_trace_create();
    struct sxt_recorded_machine machine = {root->path, "/sbin::/bin", "6.1.0", 1000};
    for (size_t i = 0; i < SXT_COUNT(remedies); i++) {
        put(root, "etc/os-release", remedies[i][0]);
        assert_says(sxt_check_readiness(&machine, SXT_TOOL_PERF), remedies[i][1]);
    }
    put(root, "bin/perf", "");
    assert_int_equal(chmod(below(root, "bin/perf"), 0755), 0);
    assert_says(sxt_check_readiness(&machine, SXT_TOOL_PERF), "run it with sudo");
    machine.user = 0;
    assert_says(sxt_check_readiness(&machine, SXT_TOOL_PERF), "sudo mount -t tracefs");
    put(root, ".dockerenv", "");
    assert_says(sxt_check_readiness(&machine, SXT_TOOL_PERF), "record on the host");
    put(root, "sys/kernel/tracing/events/enable", "");
    assert_ok(sxt_check_readiness(&machine, SXT_TOOL_PERF));
    assert_says(sxt_check_readiness(&machine, SXT_TOOL_LTTNG), "lttng is not installed");
    put(root, "proc/self/ns/net", "");
    assert_int_equal(symlink("pid:[4026532301]", below(root, "proc/self/ns/pid")), 0);
    assert_says(sxt_check_readiness(&machine, SXT_TOOL_PERF), "--pid=host");
}

static void hear(void *said, enum sxt_severity severity, const char *text)
{
    assert_int_equal(severity, SXT_WARNING);
    sxt_text_printf(said, "%s\n", text);
}

static void events_that_the_kernel_lacks_are_left_out_at_a_stated_cost(void **state)
{
    (void)state;
    SXT_AUTO(temp_trace) struct temp_trace *root = temp_trace_create();
    SXT_AUTO(sxt_text) struct sxt_text said = {0}, line = {0};
    SXT_AUTO(sxt_words) struct sxt_words refused = {0}, words = {0};
    struct sxt_monitor monitor = {.message = hear, .context = &said};
    struct sxt_recorded_machine machine = {root->path, "", "5.10.0-9", 0};
    put(root, "sys/kernel/tracing/events/sched/sched_switch/id", "1");
    assert_says(sxt_choose_perf_events(&machine, 7, &monitor, &refused), "lacks sched:sched_waking");
    put(root, "sys/kernel/tracing/events/sched/sched_waking/id", "2");
    put(root, "sys/kernel/tracing/events/timer/hrtimer_expire_entry/id", "3");
    put(root, "sys/kernel/tracing/events/raw_syscalls/sys_exit/id", "4");
    assert_ok(sxt_choose_perf_events(&machine, 7, &monitor, &words));
    SXT_EACH(word, &words.list)
        sxt_text_printf(&line, "%s ", *word);
    assert_string_equal(sxt_text_string(&line),
                        "-e sched:sched_switch -e sched:sched_waking -e timer:hrtimer_expire_* "
                        "-e raw_syscalls:sys_exit --exclude-perf --filter=common_pid != 7 "
                        "-e cpu-clock/period=10000000,call-graph=fp/I --all-cgroups ");
    assert_has(&said, "lacks signal:signal_generate, so nothing says who stopped a thread\n");
    assert_null(strstr(sxt_text_string(&said), "timeouts"));
    assert_int_equal(sxt_buffer_bytes(UINT64_C(16) << 30, 8), 32 << 20);
    assert_int_equal(sxt_buffer_bytes(UINT64_C(1) << 30, 4), 8 << 20);
}

static void only_headers_count_as_headers(void **state)
{
    (void)state;
    enum { RAW_IP = 101, PROTOCOL = 9, TCP_WORDS = 32 };
    uint8_t frame[100] = {0x45, 0, 0, sizeof(frame), [PROTOCOL] = 6, [TCP_WORDS] = 8 << 4};
    assert_int_equal(sxt_header_bytes(RAW_IP, frame, sizeof(frame), sizeof(frame)), 20 + 32);
    assert_int_equal(sxt_header_bytes(RAW_IP, frame, 45, sizeof(frame)), 45);
    frame[PROTOCOL] = 17;
    assert_int_equal(sxt_header_bytes(RAW_IP, frame, sizeof(frame), sizeof(frame)), 20 + 8);
    frame[PROTOCOL] = 1;
    assert_int_equal(sxt_header_bytes(RAW_IP, frame, sizeof(frame), sizeof(frame)), 20);
}

static void a_snapshot_reads_back_and_has_no_secret(void **state)
{
    (void)state;
    SXT_AUTO(temp_trace) struct temp_trace *root = temp_trace_create();
    put(root, "proc/sys/kernel/hostname", "web\n");
    put(root, "proc/40/stat", "40 (a) S 9) S 1 40 40\n");
    put(root, "proc/40/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/shop\n0::/other\n");
    put(root, "proc/40/task/41/comm", "a\tb\\\nc\n");
    put(root, "proc/40/maps",
        "1000-2000 r--p 0000 fe:00 5  /a\n2000-5000 r-xp 1000 fe:00 5    /opt/my app\n");
    put(root, "sys/class/block/vdb/dev", "254:16\n");
    put(root, "sys/fs/cgroup/cpu/shop/cpu.cfs_quota_us", "5000\n");
    put(root, "sys/fs/cgroup/cpu/shop/cpu.cfs_period_us", "100000\n");
    put(root, "var/lib/docker/containers/ab12/config.v2.json", "{\"Env\":[\"A=secret\"],\"Name\":\"/cart\"}");
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_describe_machine(root->path, &text);
    assert_ok(sxt_take_snapshot(root->path, true, &text));
    assert_has(&text, "\nprocess\t40\t1\t\t/shop\n");
    assert_has(&text, "\t/shop\t5000\t100000\n");
    assert_has(&text, "\ncontainer\tab12\tcart\n");
    assert_null(strstr(sxt_text_string(&text), "secret"));

    put(root, SXT_STATE_FILE, sxt_text_string(&text));
    SXT_AUTO(sxt_saved_state) struct sxt_saved_state saved = {0};
    assert_ok(sxt_saved_state_read(&saved, below(root, SXT_STATE_FILE)));
    assert_string_equal(saved.hostname, "web");
    assert_string_equal(saved.disks.items[0].name, "vdb");
    assert_int_equal(saved.records.count, 4);
    assert_string_equal(saved.records.items[2].text.data, "a\tb\\\nc");
    assert_string_equal(saved.records.items[3].text.data, "/opt/my app");
    assert_int_equal(saved.records.items[3].head.length, 0x3000);
}

static void saved_symbols_name_the_same_code(void **state)
{
    (void)state;
    SXT_AUTO(temp_trace) struct temp_trace *root = temp_trace_create();
    struct sxt_record_folder folder;
    assert_ok(sxt_record_folder_init(&folder, below(root, "new"), (struct sxt_user){geteuid(), getegid()}));
    assert_ok(sxt_save_symbols("/proc/self/exe", "00ff", &folder, "copy"));
    assert_int_equal(sxt_folder_bytes(&folder), 0);
    assert_ok(sxt_save_symbols("/proc/self/exe", "", &folder, "copy"));
    sxt_record_folder_deinit(&folder);
    SXT_AUTO(sxt_elf_file) struct sxt_elf_file *whole = NULL, *copy = NULL;
    assert_ok(sxt_elf_file_open("/proc/self/exe", &whole));
    assert_ok(sxt_elf_file_open(below(root, "new/copy"), &copy));
    assert_string_equal(copy->build_id, whole->build_id);
    assert_true(copy->has_code);
    assert_int_equal(copy->table.symbols.count, whole->table.symbols.count);
    SXT_EACH(symbol, &whole->table.symbols)
        assert_string_equal(sxt_symbol_table_find(&copy->table, symbol->address)->name,
                            sxt_symbol_table_find(&whole->table, symbol->address)->name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_obstacle_comes_with_its_remedy),
        cmocka_unit_test(events_that_the_kernel_lacks_are_left_out_at_a_stated_cost),
        cmocka_unit_test(only_headers_count_as_headers),
        cmocka_unit_test(a_snapshot_reads_back_and_has_no_secret),
        cmocka_unit_test(saved_symbols_name_the_same_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
