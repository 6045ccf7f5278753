"""babeltrace2's reading of converted records, against the old converter's output and the true times."""

import gzip
import json
import re
import subprocess
import sys

import pytest

SAME_TEXT = [
    "tiny-le32",
    "le32-1cpu",
    "be32-4cpu",
    "le64-4cpu",
    "be64-24cpu",
    "wrap-4ghz-be32",
    "overflow-le32-1cpu",
    "overflow-be64-4cpu",
    "uptime-skew-le64",
    "v9-le32-4cpu",
    "v9-overflow-be64",
    "real-qemu-v4",
    "real-qemu-as-v10",
    "real-t4240-v4",
    "real-t4240-as-v10",
]
SWITCH = re.compile(r"\[(\d+)\] RTEMS sched_switch: \{ cpu_id = (\d+) \}.* next_tid = (\d+),")


class Reference:
    def __init__(self, folder, name):
        self.folder = folder
        self.facts = next(m for m in json.loads((folder / "manifest.json").read_text()) if m["name"] == name)
        self.input = folder / self.facts["input"]

    def expected(self):
        return gzip.decompress((self.folder / self.facts["expected"]).read_bytes()).decode().splitlines()

    def true_switches(self, scratch):
        """(cpu, time, next tid) for each, by running the generator again."""
        options = [*self.facts["generator_options"].split(), "--truth", scratch / "truth"]
        subprocess.run(
            [sys.executable, self.folder / "gen_record.py", scratch / "again", *options], check=True
        )
        rows = [map(int, line.split(",")) for line in (scratch / "truth").read_text().splitlines()]
        return sorted((cpu, time, 0 if thread >> 24 == 9 else thread) for cpu, time, thread in rows)


@pytest.fixture
def reference(shared, name):
    return Reference(shared / "rtems", name)


@pytest.fixture
def reading(sextant, babeltrace2, reference, tmp_path):
    sextant("rtems", "--output", tmp_path / "trace", reference.input, status=0)
    result = babeltrace2("--clock-cycles", "--no-delta", tmp_path / "trace")
    assert result.status == 0, result.stderr
    return result


def switches(text):
    return sorted((int(cpu), int(time), int(tid)) for time, cpu, tid in SWITCH.findall(text))


@pytest.mark.parametrize("name", SAME_TEXT)
def test_the_text_is_the_old_converters_and_overflows_are_discarded_events(reference, reading):
    assert reading.stdout.splitlines() == reference.expected()
    lost = [int(count, 16) for count in re.findall(r"PER_CPU_OVERFLOW: .* data = (\w+)", reading.stdout)]
    assert sorted(map(int, re.findall(r"discarded (\d+) event", reading.stderr))) == sorted(lost)


@pytest.mark.parametrize("name", ["defect-slow-counter", "defect-overflow-at-end"])
def test_times_that_the_old_converter_got_wrong_are_true(reference, reading, tmp_path):
    truth, found = reference.true_switches(tmp_path), switches(reading.stdout)
    # An overflow may take the first half of a switch.
    assert len(found) == reference.facts["counts"]["sched_switch"]
    allowed = {(cpu, time + error, tid) for cpu, time, tid in truth for error in (-1, 0, 1)}
    assert set(found) <= allowed


@pytest.mark.parametrize("name", ["defect-no-uptime"])
def test_without_any_uptime_times_are_marked_and_true_but_for_one_offset(reference, reading, tmp_path):
    pairs = zip(switches(reading.stdout), reference.true_switches(tmp_path), strict=True)
    offsets = [found[1] - true[1] for found, true in pairs]
    assert max(offsets) - min(offsets) <= 1
    assert reading.stdout.count("UNRELIABLE_TIME") == 2


@pytest.mark.parametrize("name", ["real-manual-v9"])
def test_a_version_9_dump_without_an_uptime_starts_near_zero_and_keeps_its_end(reference, reading):
    *found, source, code = [line.split(" ", 1) for line in reading.stdout.splitlines()]
    expected = [line.split(" ", 1) for line in reference.expected()]
    assert [text for _, text in found] == [text for _, text in expected]
    offsets = [int(ours[1:-1]) - int(old[1:-1]) for (ours, _), (old, _) in zip(found, expected, strict=True)]
    assert max(offsets) - min(offsets) <= 2
    assert int(code[0][1:-1]) < 5_000_000_000
    # The old converter's times wrapped to 0 at these two, which it took for no time, and dropped them.
    assert "FATAL_SOURCE" in source[1]
    assert "FATAL_CODE" in code[1]


def test_items_that_version_9_cannot_vouch_for_are_not_dropped_in_silence(sextant, shared, tmp_path):
    records = tmp_path / "records"
    always_full = ["--version", "9", "--ring", "32", "--ms", "30"]
    subprocess.run([sys.executable, shared / "rtems/gen_record.py", records, *always_full], check=True)
    assert "items were left out" in sextant("rtems", "--output", tmp_path / "trace", records, status=0).stderr
