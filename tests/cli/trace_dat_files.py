"""Small trace.dat files of version 6, as trace-cmd.dat.v6(5) lays them out."""

import struct

PAGE = 4096
DATE, BUFFER, TRACECLOCK, UNAME, OFFSET, TSC2NSEC = 1, 3, 4, 5, 7, 14
PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31

# A field is its declaration and its code for `struct`. `l` is the target's long, `*` the rest of the
# record, and `@` text that the record points to.
COMMON = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B")]
COMMON += [("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]
FORMATS = {
    "ftrace": {
        "function": [("unsigned long ip", "L"), ("unsigned long parent_ip", "L")],
        "funcgraph_entry": [("unsigned long func", "L"), ("int depth", "i")],
        "funcgraph_exit": [
            ("unsigned long func", "L"),
            ("int depth", "i"),
            ("unsigned int overrun", "I"),
            ("unsigned long long calltime", "Q"),
            ("unsigned long long rettime", "Q"),
        ],
        "kernel_stack": [("int size", "i"), ("unsigned long caller[2]", "2L")],
        "print": [("unsigned long ip", "L"), ("char buf[]", "*")],
        "bprint": [("unsigned long ip", "L"), ("const char * fmt", "L"), ("u32 buf[]", "*")],
        "bputs": [("unsigned long ip", "L"), ("const char * str", "L")],
    },
    "sched": {
        "sched_switch": [
            ("char prev_comm[16]", "16s"),
            ("pid_t prev_pid", "i"),
            ("int prev_prio", "i"),
            ("long prev_state", "l"),
            ("char next_comm[16]", "16s"),
            ("pid_t next_pid", "i"),
            ("int next_prio", "i"),
        ]
    },
    "test": {
        "tick": [("int n", "i")],
        "kinds": [("s8 tiny", "b"), ("u16 half", "H"), ("long word", "l"), ("u64 wide", "Q")]
        + [("__data_loc char[] name", "@"), ("short pair[2]", "2h")],
    },
}
FIELDS = {name: fields for system in FORMATS.values() for name, fields in system.items()}
IDS = {name: number for number, name in enumerate(FIELDS, 1)}
PRINTS = {
    "tick": '"n=%d", REC->n',
    "print": '"%ps: %s", (void *)REC->ip, REC->buf',
    "bprint": '"%ps: %s", (void *)REC->ip, REC->fmt',
    "bputs": '"%ps: %s", (void *)REC->ip, REC->str',
}


class Target:
    """A kernel with a byte order and a size of long."""

    def __init__(self, order="<", long=8):
        self.order, self.long = order, long

    def pack(self, codes, *values):
        codes = codes.replace("@", "I")
        return struct.pack(
            self.order + (codes.translate(str.maketrans("lL", "qQ")) if self.long == 8 else codes), *values
        )

    def _layout(self, name):
        offset = 0
        for declaration, code in COMMON + FIELDS[name]:
            element = {"*": "", "@": "I"}.get(code, code[-1])
            unit = len(self.pack(element, *([b""] if element == "s" else [0] * len(element)))) or 1
            size = unit * int(code[:-1] or 1) * bool(element)
            offset += -offset % unit
            yield declaration, code, offset, size
            offset += size

    def _format(self, name):
        lines = [
            f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{int(code[-1] in 'bhilq')};\n"
            + "\n" * (declaration == COMMON[-1][0])
            for declaration, code, offset, size in self._layout(name)
        ]
        shown = PRINTS.get(name, '""')
        return f"name: {name}\nID: {IDS[name]}\nformat:\n{''.join(lines)}\nprint fmt: {shown}\n"

    def head(self, kind, delta):
        return self.pack("I", delta << 5 | kind if self.order == "<" else kind << 27 | delta)

    def event(self, delta, tid, name, *values):
        """An entry of a page, `delta` nanoseconds after the last."""
        layout = list(self._layout(name))
        record, tail = b"", b""
        for (_, code, offset, _), value in zip(layout, (IDS[name], 0, 0, tid, *values), strict=True):
            if code == "@":
                tail, value = value + b"\0", (len(value) + 1) << 16 | layout[-1][2] + layout[-1][3]
            record = record.ljust(offset, b"\0")
            record += value if code == "*" else self.pack(code, *(value if type(value) is list else [value]))
        record += tail + bytes(-len(record + tail) % 4)
        if len(record) <= 4 * 28:
            return self.head(len(record) // 4, delta) + record
        return self.head(0, delta) + self.pack("I", len(record) + 4) + record

    def leap(self, kind, time):
        return self.head(kind, time % 2**27) + self.pack("I", time >> 27)

    def page(self, time, *entries, lost=None):
        """`lost` events came before it; 0 is some, uncounted."""
        data = b"".join(entries)
        flags = 0 if lost is None else 3 << 30 if lost else 1 << 31
        page = self.pack("QL", time, len(data) | flags) + data + self.pack("L", lost or 0)
        return page.ljust(PAGE, b"\0")

    def _block(self, code, text):
        return self.pack(code, len(text)) + text.encode()

    def _system(self, name):
        formats = [self._block("Q", self._format(event)) for event in FORMATS[name]]
        return self.pack("I", len(formats)) + b"".join(formats)

    def _flyrecord(self, offset, cpus):
        table, offset = b"flyrecord\0", offset + 10 + 16 * len(cpus)
        padding = bytes(-offset % PAGE)
        offset += len(padding)
        for pages in cpus:
            table += self.pack("QQ", offset, len(pages))
            offset += len(pages)
        return table + padding + b"".join(cpus)

    def file(self, *cpus, instances=None, options=(), kallsyms="", printk="", cmdlines="7 seven\n"):
        """Each of `cpus` is its pages, joined. `instances` has a list of as many for each name."""
        page = (
            "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            f"\tfield: local_t commit;\toffset:8;\tsize:{self.long};\tsigned:1;\n"
            "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
            f"\tfield: char data;\toffset:{8 + self.long};\tsize:{PAGE - 8 - self.long};\tsigned:1;\n"
        )
        systems = [name.encode() + b"\0" + self._system(name) for name in FORMATS if name != "ftrace"]
        start = b"\x17\x08Dtracing6\0" + self.pack("?BI", self.order == ">", self.long, PAGE)
        start += b"header_page\0" + self._block("Q", page) + b"header_event\0" + self._block("Q", "\n")
        start += self._system("ftrace") + self.pack("I", len(systems)) + b"".join(systems)
        start += self._block("I", kallsyms) + self._block("I", printk) + self._block("Q", cmdlines)
        start += self.pack("I", len(cpus)) + b"options  \0"
        start += b"".join(self.pack("HI", kind, len(data)) + data for kind, data in options)
        instances = instances or {}
        end = len(start) + sum(6 + 8 + len(name) + 1 for name in instances) + 2
        rest = self._flyrecord(end, cpus)
        for name, others in instances.items():
            start += self.pack("HIQ", BUFFER, 8 + len(name) + 1, end + len(rest)) + name.encode() + b"\0"
            rest += self._flyrecord(end + len(rest), others)
        return start + self.pack("H", 0) + rest


def sample(target):
    """Every kind of entry and of record, on two CPUs and in an instance."""
    event, pack = target.event, target.pack
    first = target.page(
        5 * 10**9,
        event(1, 7, "kinds", -2, 65535, -3, 2**64 - 1, b"a name", [-1, 2]),
        event(2, 7, "kinds", 0, 0, 0, 0, b"long " * 30 + b"text", [0, 0]),
        target.leap(TIME_EXTEND, 3 * 10**9),
        event(4, 7, "sched_switch", b"seven", 7, 120, 1, b"eight", 8, 100),
        target.head(PADDING, 16) + pack("I", 12) + bytes(8),
        event(8, 8, "print", 0x3004, b"B|8|draw\n\0"),
        target.leap(TIME_STAMP, 9 * 10**9),
        event(0, 8, "print", 0x3004, b"E|8\n\0"),
    )
    second = target.page(
        6 * 10**9,
        event(0, 9, "function", 0x1004, 0x2008),
        event(10, 9, "kernel_stack", 2, [0x1004, 0x2008]),
        event(10, 9, "bputs", 0x1004, 0x9000),
        event(10, 9, "bprint", 0x2008, 0x9100, pack("iL", -5, 0xBEEF) + b"ok\0\0" + pack("L", 0x1004)),
        event(10, 9, "funcgraph_entry", 0x2000, 0),
        event(10, 9, "funcgraph_entry", 0x1000, 1),
        event(300, 9, "funcgraph_exit", 0x1000, 1, 0, 6 * 10**9 + 50, 6 * 10**9 + 350),
        event(700, 9, "funcgraph_exit", 0x2000, 0, 0, 6 * 10**9 + 40, 6 * 10**9 + 1050),
    )
    return target.file(
        first,
        second,
        instances={"extra": [b"", target.page(7 * 10**9, event(0, 7, "tick", 42))]},
        options=[(UNAME, b"Linux box 6.1.0 x86_64\0")],
        kallsyms="00001000 T inner\n00002000 T outer\n00003000 t tracing_mark_write\n00004000 T last\n",
        printk='0x9000 : "plain\\n"\n0x9100 : "%d %#lx %s %ps\\n"\n',
    )
