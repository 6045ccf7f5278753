"""`sextant rtems`: its inputs, its flags, and how it ends."""

import base64
import gzip
import json
import re
import shutil
import signal
import socket
import struct
import subprocess
import time
import zlib
from contextlib import contextmanager

import pytest

from record_stream import CALL, RETURN, counting, dump, item, log, stream

COUNT = 600
PLAIN = counting(COUNT)
OPENING = len(counting(0))
ALL = list(range(COUNT))


def counted(sextant, trace):
    text = sextant("print", trace).stdout
    return [int(data, 16) for data in re.findall(r"USER_0: .* data = (\w+)", text)]


@pytest.fixture
def convert(sextant, tmp_path):
    """Converts bytes into tmp_path/out, and gives the result and the data of the USER_0 events there."""

    def run(content, *flags, status=0):
        (tmp_path / "in").write_bytes(content)
        result = sextant("rtems", *flags, "-o", tmp_path / "out", tmp_path / "in", status=status)
        return result, counted(sextant, tmp_path / "out")

    return run


FORMS = {
    "plain": ([], PLAIN),
    "zlib": (["-z"], zlib.compress(PLAIN)),
    "zlib and a line end": (["--zlib"], zlib.compress(PLAIN) + b"\n"),
    "base64": (["--base64"], base64.encodebytes(PLAIN)),
    "both": (["-bz"], base64.b64encode(zlib.compress(PLAIN))),
    "log": (["-t"], log(dump(PLAIN))),
    "packed log": (["--log"], log(dump(PLAIN, packed=True), "\r\n")),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_read_with_its_flags_and_by_its_content(sextant, convert, tmp_path, form):
    flags, content = FORMS[form]
    assert convert(content, *flags)[1] == ALL
    assert counted(sextant, tmp_path / "in") == ALL
    sextant("rtems", "-", "-o", tmp_path / "piped", input=content, status=0)
    assert counted(sextant, tmp_path / "piped") == ALL


NOISES = {
    "lines between": lambda ls: [*ls[:3], "link up, 100 Mbit/s", "", "tick", *ls[3:-1], "tock", ls[-1]],
    "before a line's end": lambda ls: [*ls[:3], ls[3] + "link up", "", *ls[4:]],
    "before a line": lambda ls: [*ls[:3], "shell> " + ls[3], *ls[4:]],
    "times": lambda ls: [f"[12:00:{i % 60:02}.5] {line}" for i, line in enumerate(ls)],
    "colours": lambda ls: [f"\x1b[1;32m{line}\x1b[0m\0" for line in ls],
    "no-break spaces": lambda ls: [line.replace(" ", "\xa0") for line in ls],
    "a fourth star": lambda ls: ["*" + ls[0], *ls[1:]],
    "one line": lambda ls: [ls[0], "".join(ls[1:-1]), ls[-1]],
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("noise", NOISES)
def test_noise_in_a_log_costs_nothing(convert, noise, packed):
    assert convert(log(NOISES[noise](dump(PLAIN, packed))))[1] == ALL


@pytest.mark.parametrize("at", [0, 1, 37, 38, 70])
def test_a_line_torn_by_noise_is_mended_and_reported(convert, at):
    lines = dump(PLAIN)
    lines[9:10] = [lines[9][: at + 1] + "link up", lines[9][at + 1 :]]
    result, events = convert(log(lines), status=3)
    assert events == ALL
    assert "in:11" in result.stderr


def test_a_garbled_line_ends_its_dump_and_the_next_is_read(convert):
    lines = dump(PLAIN)
    lines[10] = lines[10][:-1]
    result, events = convert(log([*lines, *dump(counting(5, second=9), packed=True)]), status=3)
    assert events == [*range((9 * 57 - OPENING) // 8), *range(5)]
    assert "in:12" in result.stderr


def test_every_dump_of_a_log_is_read(convert):
    assert convert(log([*dump(PLAIN), "more", *dump(counting(5, second=9), True)]))[1] == [*ALL, *range(5)]


def test_a_dump_without_its_end_is_kept_as_far_as_it_goes(convert):
    result, events = convert(log(dump(PLAIN)[:9]), status=3)
    assert events == ALL[: (8 * 57 - OPENING) // 8]
    assert "end marker" in result.stderr


@pytest.mark.parametrize(
    ("content", "kept", "offset"),
    [
        (PLAIN[:-3], COUNT - 1, len(PLAIN) - 8),
        (zlib.compress(PLAIN) + b"x", COUNT, len(zlib.compress(PLAIN))),
        (zlib.compress(PLAIN)[:-2], COUNT, len(zlib.compress(PLAIN)) - 2),
        (base64.b64encode(PLAIN)[:320] + b"?", (240 - OPENING) // 8, 320),
    ],
    ids=["cut item", "after zlib", "cut zlib", "bad base64"],
)
def test_damage_is_placed_and_what_was_good_is_kept(sextant, convert, tmp_path, content, kept, offset):
    result, events = convert(content, status=3)
    assert events == ALL[:kept]
    assert f"byte {offset}" in result.stderr
    for _ in range(2):
        assert f"byte {offset}" in sextant("stats", tmp_path / "in", status=3).stderr


@pytest.mark.parametrize("content", [b"", b"no dump here\n", PLAIN[:8], log(dump(b""))])
def test_input_without_records_fails(convert, content):
    assert "in" in convert(content, status=1)[0].stderr


def test_the_limit_may_cut_an_item(convert):
    assert convert(PLAIN, "-l", hex(OPENING + 83))[1] == ALL[:10]


def test_a_trace_is_only_replaced_when_asked_and_by_another(convert, tmp_path):
    convert(PLAIN)
    first = (tmp_path / "out/metadata").read_text()
    (tmp_path / "out/.notes").write_text("mine")
    result, events = convert(counting(3), status=1)
    assert "--force" in result.stderr
    assert events == ALL
    assert convert(b"not records", "--force", status=1)[1] == ALL
    assert convert(b"not records", "--force", "-b", status=1)[1] == ALL
    assert convert(counting(3), "--force", "--hostname", 'board "7"')[1] == [0, 1, 2]
    second = (tmp_path / "out/metadata").read_text()
    assert r'"board \"7\""' in second
    assert set(re.findall(r'uuid = "(.*)"', first)).isdisjoint(re.findall(r'uuid = "(.*)"', second))
    assert (tmp_path / "out/.notes").exists()


@pytest.mark.parametrize("flags", [["-tb"], ["-p", "65536"], ["-l", "-1"], ["--begin", "1"], ["second-file"]])
def test_wrong_usage_is_refused(convert, flags):
    convert(PLAIN, *flags, status=2)


def test_the_ini_file_renames_events(sextant, convert, tmp_path):
    config = tmp_path / "names.ini"
    config.write_bytes(b'\xef\xbb\xbf# names\r\n[EventNames]\r\n513 = b\r\n  0x200: say "hi" ; why\r\n')
    assert 'named `say "hi"`' in convert(PLAIN, "-c", config)[0].stderr
    assert sextant("print", tmp_path / "out").stdout.count(' say "hi": ') == COUNT
    config.write_bytes('[EventNames]\n\xa0512\xa0=\xa0"job"\u200b # checked\n'.encode())
    assert convert(PLAIN, "--force", "-c", config)[0].stderr.count("named") == 0
    assert sextant("print", tmp_path / "out").stdout.count(" job: ") == COUNT
    config.write_text(sextant("rtems", "-d", status=0).stdout)
    assert "\n512 = USER_0\n" in config.read_text()
    assert convert(PLAIN, "--force", "--config", config)[1] == ALL


@pytest.mark.parametrize(
    "text", ["[Other]\n1 = a", "[EventNames]\n1024 = a", "[EventNames]\nword", "\n1 = a"]
)
def test_a_bad_ini_line_is_named(convert, tmp_path, text):
    (tmp_path / "names.ini").write_text(text)
    assert "names.ini:2" in convert(PLAIN, "-c", tmp_path / "names.ini", status=1)[0].stderr


def test_an_executable_names_the_code(sextant, convert, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    program = tmp_path / "app.exe"
    (tmp_path / "app.c").write_text("\n\nint main(void) { return 0; }\n")
    subprocess.run(["cc", "-g", "-no-pie", "-o", program, tmp_path / "app.c"], check=True)
    main = int(re.search(r"(\w+) T main", subprocess.check_output(["nm", program], text=True))[1], 16)
    records = stream(item(CALL, main, 1) + item(RETURN, main, 2) + item(CALL, 1, 3))
    assert "absent.exe" in convert(records, "-e", tmp_path / "absent.exe", status=1)[0].stderr
    convert(records, "-e", program)
    codes = re.findall(r'code = "(.*)"', sextant("print", tmp_path / "out").stdout)
    assert codes == ["main at app.c:3", "main at app.c:3", "<invalid>:0"]
    for arguments in ([tmp_path / "out"], ["--elf", program, tmp_path / "in"]):
        rows = {row["function"]: row for row in sextant.json("calls", *arguments)["functions"]}
        assert rows["main"]["source"].endswith("app.c:3")


@contextmanager
def target(sextant, folder):
    """Gives the command, and its connection to a server on a free loopback port."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        command = [sextant.path, "rtems", "-H", "127.0.0.1", "-p", str(server.getsockname()[1]), "-o", folder]
        with subprocess.Popen(command, env=sextant.env, stderr=subprocess.PIPE, text=True) as process:
            try:
                with server.accept()[0] as peer:
                    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    yield process, peer
            finally:
                process.kill()


def send_in_pieces(peer, content):
    at, size = 0, 1
    while at < len(content):
        peer.sendall(content[at : at + size])
        at, size = at + size, size + 6
        time.sleep(0.001)


def wait_for_events(sextant, folder, events):
    deadline = time.monotonic() + 30
    while counted(sextant, folder) != events:
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("reset", [False, True])
def test_a_connection_that_drops_inside_an_item_keeps_the_rest(sextant, tmp_path, reset):
    with target(sextant, tmp_path) as (process, peer):
        send_in_pieces(peer, PLAIN[:-3])
        wait_for_events(sextant, tmp_path, ALL[:-1])
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
        peer.close()
        assert f"byte {len(PLAIN) - (3 if reset else 8)}" in process.communicate(timeout=30)[1]
        assert process.returncode == 3
    assert counted(sextant, tmp_path) == ALL[:-1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly_while_the_target_is_silent(sextant, tmp_path, number):
    with target(sextant, tmp_path) as (process, peer):
        send_in_pieces(peer, PLAIN[:-3])
        wait_for_events(sextant, tmp_path, ALL[:-1])
        process.send_signal(number)
        assert process.wait(timeout=30) == 0
    sextant("stats", tmp_path, status=0)


def test_a_log_may_come_over_tcp_in_any_pieces(sextant, tmp_path):
    with target(sextant, tmp_path) as (process, peer):
        send_in_pieces(peer, log(dump(PLAIN, packed=True), "\r\n"))
        peer.close()
        assert process.wait(timeout=30) == 0
    assert counted(sextant, tmp_path) == ALL


def test_a_refused_connection_is_reported(sextant, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = sextant(
            "rtems", "--host", "127.0.0.1", "--port", deaf.getsockname()[1], "-o", tmp_path, status=1
        )
    assert "cannot connect" in result.stderr


def test_wrapped_references_give_the_old_tools_text(sextant, shared, babeltrace2, tmp_path):
    cases = json.loads((shared / "rtems/manifest.json").read_text())
    wrapped = [case for case in cases if case["name"].startswith(("bare-", "dump-"))]
    assert wrapped
    for case in wrapped:
        out = tmp_path / case["name"]
        sextant("rtems", *case["flags"].split(), "-o", out, shared / "rtems" / case["input"], status=0)
        expected = gzip.decompress((shared / "rtems" / case["expected"]).read_bytes())
        assert babeltrace2("--clock-cycles", "--no-delta", out).stdout_bytes == expected
