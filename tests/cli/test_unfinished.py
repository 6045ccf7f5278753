"""An LTTng trace that is still being recorded says so. One whose session was stopped does not."""

import shutil
import struct

import pytest

INDEX_HEADER = struct.pack(">4I", 0xC1F1DCC1, 1, 1, 72)


@pytest.fixture
def trace(demo_trace, tmp_path):
    return shutil.copytree(demo_trace, tmp_path / "trace")


def empty(trace, name):
    """As LTTng leaves a stream until its first buffer is full."""
    (trace / name).write_bytes(b"")
    (trace / f"index/{name}.idx").write_bytes(INDEX_HEADER)


def test_a_stopped_session_keeps_its_files_open_and_is_finished(sextant, trace):
    with open(trace / "messages_0", "ab"), open(trace / "messages_1", "ab"):
        assert sextant("stats", trace, status=0).stderr == ""


def test_an_open_stream_without_packets_is_being_recorded(sextant, trace):
    empty(trace, "messages_1")
    assert sextant("stats", trace, status=0).stderr == ""
    with open(trace / "messages_1", "ab"):
        warning = sextant("stats", trace, status=0).stderr
    assert all(words in warning for words in ("still recording", "lttng stop", "lttng rotate"))


def test_a_copy_from_before_any_buffer_was_full_says_so(sextant, trace):
    empty(trace, "messages_0")
    empty(trace, "messages_1")
    assert "lttng stop" in sextant("print", trace, status=0).stderr
