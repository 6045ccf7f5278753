"""Metadata as people put it together: from pieces that repeat, and pasted from pages."""

import json

import pytest

from stamped_traces import ctf2, printed_times, stamped_trace, tsdl

TIMES = [10, 20]
TYPES = """typedef u8 pair[2]; enum e : u8 { A, B = 5 };
struct s { enum e tag; variant <tag> { u8 A; string B; } v; };
"""


def with_text(folder, language, change):
    path = stamped_trace(folder, TIMES, language=language) / "metadata"
    path.write_text(change(path.read_text()), encoding="utf-8")
    return folder


@pytest.mark.parametrize("language", [tsdl, ctf2])
def test_all_declared_twice_alike_is_declared_once(sextant, tmp_path, language):
    trace = with_text(tmp_path, language, lambda text: 2 * (text + (TYPES if language is tsdl else "")))
    assert printed_times(sextant, trace) == TIMES
    assert len(sextant.json("info", "--table", "events", trace)["events"]) == 2


def test_alike_does_not_mean_spelled_alike(sextant, tmp_path):
    fields = "fields := struct { integer { size = 32; byte_order = le; } n; };"
    again = f'event {{ id = 0x1; {fields} name = "job_end"; }};'
    assert printed_times(sextant, with_text(tmp_path / "1", tsdl, lambda text: text + again)) == TIMES

    def add_sorted(text):
        return text + "\x1e" + json.dumps(json.loads(text.split("\x1e")[-1]), sort_keys=True)

    assert printed_times(sextant, with_text(tmp_path / "2", ctf2, add_sorted)) == TIMES


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        (tsdl, "job_end", "other"),
        (tsdl, "u32 n", "u8 n"),
        (tsdl, "u32 n", "u32 m"),
        (tsdl, "freq = 1", "freq = 2"),
        (tsdl, "u8 id", "u32 id"),
        (tsdl, "size = 64", "size = 63"),
        (tsdl, "= le", "= be"),
        (tsdl, "B = 5", "B = 6"),
        (ctf2, "job_end", "other"),
        (ctf2, '"frequency": 1', '"frequency": 2'),
        (ctf2, '"length": 8', '"length": 16'),
    ],
)
def test_twice_and_unlike_is_an_error(sextant, tmp_path, language, old, new):
    def change(text):
        text += TYPES if language is tsdl else ""
        return text + text.replace(old, new) + ("\n/* The end. */;" if language is tsdl else "")

    assert "metadata:" in sextant("print", with_text(tmp_path, language, change), status=1).stderr


@pytest.mark.parametrize(
    ("language", "old", "new", "name"),
    [
        (tsdl, "u8 id", "u8\u00a0id", "no-break space"),
        (tsdl, "id = 1;", "id =\u00a01;", "no-break space"),
        (tsdl, "job_begin", "\u201cjob_begin\u201d", "curly quote"),
        (tsdl, "job_begin", '"job_begin\u201d', "curly quote"),
        (tsdl, "u32 n", "u3\u200b2 n", "zero-width space"),
        (tsdl, "stream {", "\ufeffstream {", "byte order mark"),
        (tsdl, "freq", "offset = \u22125; freq", "minus sign"),
        (ctf2, '"id": "c"', '"id":\u00a0"c"', "no-break space"),
        (ctf2, '"job_end"', "\u201cjob_end\u201d", "curly quote"),
        (ctf2, '"job_end"', '"job_end\u201d', "curly quote"),
        (ctf2, '"frequency"', '"frequency\u200b"', "zero-width space"),
        (ctf2, "\x1e", "", "record separators"),
    ],
)
def test_an_error_names_a_pasted_character(sextant, tmp_path, language, old, new, name):
    trace = with_text(tmp_path, language, lambda text: text.replace(old, new))
    assert name in sextant("print", trace, status=1).stderr


@pytest.mark.parametrize("language", [tsdl, ctf2])
def test_a_byte_order_mark_may_start_utf8(sextant, tmp_path, language):
    trace = with_text(tmp_path, language, lambda text: "\ufeff" + text)
    assert printed_times(sextant, trace) == TIMES
    (trace / "metadata").write_bytes((trace / "metadata").read_bytes().decode().encode("utf-16-le"))
    assert "UTF-8" in sextant("print", trace, status=1).stderr
