"""Archives as TRACE, and the cache that they are unpacked into."""

import fcntl
import io
import os
import random
import shutil
import stat
import struct
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tiny_trace import METADATA

TSDL = (METADATA % ("", "u32 n;")).encode()
TRACE = {"t/metadata": TSDL, "t/stream": bytes(range(40))}
KINDS = ["tar", "tar.gz", "tar.bz2", "tar.xz", "tar.zst", "zip"]


def pack(path, files, tar_format=tarfile.PAX_FORMAT):
    """`files` gives each name its bytes, or, in a tar, the type and target of a link."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return path
    mode = {".gz": "w:gz", ".bz2": "w:bz2", ".xz": "w:xz"}.get(path.suffix, "w")
    with tarfile.open(path, mode, format=tar_format) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(data, tuple):
                entry.type, entry.linkname = data
                archive.addfile(entry)
            else:
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    if path.suffix == ".zst":
        if not shutil.which("zstd"):
            pytest.skip("zstd is not installed")
        path.write_bytes(subprocess.check_output(["zstd", "-c"], input=path.read_bytes()))
    return path


def files_of(folder):
    return {
        f"t/{path.relative_to(folder)}": path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def events(sextant, path, **options):
    return sum(trace["events"] for trace in sextant.json("info", path, **options)["traces"])


def cached_stream(sextant):
    (stream,) = sextant.cache.glob("*/t/stream")
    return stream


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_reads_as_its_folder_does(sextant, demo_trace, tmp_path, kind):
    archive = pack(tmp_path / f"a.{kind}", files_of(demo_trace)).rename(tmp_path / "no-suffix")
    assert sextant.json("stats", archive) == sextant.json("stats", demo_trace)


def test_an_archive_is_unpacked_once_and_again_when_it_changes(sextant, tmp_path):
    archive = pack(tmp_path / "a.tar", TRACE)
    assert events(sextant, archive) == 10
    first = cached_stream(sextant).stat()
    assert events(sextant, archive) == 10
    assert cached_stream(sextant).stat().st_ctime_ns == first.st_ctime_ns
    before = archive.stat()
    pack(archive, {**TRACE, "t/stream": bytes(80)})
    os.utime(archive, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert archive.stat().st_size == before.st_size
    assert events(sextant, archive) == 20


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b"1234"),
        lambda path: path.write_bytes(bytes(40)),
        lambda path: shutil.copy(path, path.with_name("stray")),
    ],
    ids=["removed", "cut", "overwritten", "added"],
)
def test_a_damaged_cache_entry_is_made_again(sextant, tmp_path, harm):
    archive = pack(tmp_path / "a.tar", TRACE)
    right = sextant.json("stats", "--by", "n", archive)
    harm(cached_stream(sextant))
    assert sextant.json("stats", "--by", "n", archive) == right
    assert cached_stream(sextant).read_bytes() == TRACE["t/stream"]


def test_an_unwritable_cache_costs_only_time(sextant, tmp_path):
    archive, scratch = pack(tmp_path / "a.tar", TRACE), tmp_path / "scratch"
    scratch.mkdir()
    nowhere = str(archive / "below-a-file")
    assert events(sextant, archive, env={"SEXTANT_CACHE": nowhere, "TMPDIR": str(scratch)}) == 10
    assert not list(scratch.iterdir())
    refusal = sextant("stats", archive, status=1, env={"SEXTANT_CACHE": nowhere, "TMPDIR": nowhere})
    assert "SEXTANT_CACHE" in refusal.stderr


def test_processes_that_unpack_at_once_leave_one_entry(sextant, tmp_path):
    archive = pack(tmp_path / "a.tar.gz", {**TRACE, "t/stream": bytes(8_000_000)})
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: events(sextant, archive), range(4))) == [2_000_000] * 4
    assert len(list(sextant.cache.iterdir())) == 1


def test_the_cap_removes_the_longest_unused_but_nothing_in_use_or_foreign(sextant, tmp_path):
    foreign = {sextant.cache / "notes.txt", sextant.cache / "sxt-mine"}
    for path in foreign:
        path.write_bytes(bytes(4_000_000))
        os.utime(path, (1, 1))

    def unpack(name):
        before = set(sextant.cache.iterdir())
        archive = pack(tmp_path / f"{name}.zip", {**TRACE, "t/stream": bytes(900_000)})
        sextant("stats", archive, status=0, env={"SEXTANT_CACHE_MB": "3"})
        (entry,) = set(sextant.cache.iterdir()) - before
        return entry

    held, used_again, unused = entries = [unpack(name) for name in "abc"]
    for age, entry in enumerate(entries):
        os.utime(entry, (100 + age, 100 + age))
    sextant("stats", tmp_path / "b.zip", status=0)
    lock = os.open(held, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_SH)
    newest = unpack("d")
    os.close(lock)
    assert not unused.exists()
    assert set(sextant.cache.iterdir()) == foreign | {held, used_again, newest}


def test_no_entry_lands_outside(sextant, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").write_bytes(b"mine")
    strays = {
        "../../outside/up": b"x",
        "t/../../../outside/through": b"x",
        f"{outside}/absolute": b"x",
        "door": (tarfile.SYMTYPE, str(outside)),
        "t/hard": (tarfile.LNKTYPE, str(outside / "kept")),
        "t/hard-up": (tarfile.LNKTYPE, "../../outside/kept"),
        "t/pipe": (tarfile.FIFOTYPE, ""),
    }
    tar = pack(tmp_path / "a.tar", {**strays, "door/kept": b"x", **TRACE})
    link = zipfile.ZipInfo("door")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    zipped = pack(
        tmp_path / "a.zip", {"../../outside/up": b"x", link: str(outside), "door/kept": b"x", **TRACE}
    )
    for archive, left_out in (tar, len(strays)), (zipped, 2):
        options = {"status": 3, "env": {"SEXTANT_CACHE": str(tmp_path / "cache")}}
        assert sextant("stats", archive, **options).stderr.count("is left out") == left_out
        assert events(sextant, archive, **options) == 10
        assert {path.name: path.read_bytes() for path in outside.iterdir()} == {"kept": b"mine"}


@pytest.mark.parametrize(
    "odd",
    [{"t/stream/below": b"x"}, {"t": b"x"}, {"n" * 300: b"x"}, {"t/twin": (tarfile.LNKTYPE, "absent")}],
    ids=["below a file", "over a folder", "long name", "link to nothing"],
)
def test_an_entry_that_cannot_be_made_costs_no_other(sextant, tmp_path, odd):
    archive = pack(tmp_path / "a.tar", {**TRACE, **odd, "t/later": bytes(8)})
    assert events(sextant, archive, status=3) == 12


def test_a_hard_link_inside_the_archive_is_read(sextant, tmp_path):
    archive = pack(tmp_path / "a.tar", {**TRACE, "t/twin": (tarfile.LNKTYPE, "t/stream")})
    assert events(sextant, archive) == 20


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_archive_keeps_what_came_before(sextant, tmp_path, kind):
    archive = pack(tmp_path / f"a.{kind}", {**TRACE, "t/stream": random.Random(1).randbytes(1_200_000)})
    os.truncate(archive, archive.stat().st_size * 9 // 10)
    assert 200_000 < events(sextant, archive, status=3) < 300_000
    assert "cannot be read any further" in sextant("stats", archive, status=3).stderr
    assert not list(sextant.cache.iterdir())


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_cut_before_its_metadata_says_so(sextant, tmp_path, kind):
    files = {"t/a": bytes(8), "t/b": random.Random(1).randbytes(200_000), "t/metadata": TSDL}
    archive = pack(tmp_path / f"a.{kind}", files)
    os.truncate(archive, 100_000)
    assert "cannot be read any further" in sextant("stats", archive, status=1).stderr


def test_a_bad_member_of_a_zip_costs_no_other(sextant, tmp_path):
    archive = tmp_path / "a.zip"
    with zipfile.ZipFile(archive, "w") as writer:
        for name, data in {"t/bad": b"good", **TRACE}.items():
            writer.writestr(name, data)
    archive.write_bytes(archive.read_bytes().replace(b"good", b"evil"))
    assert events(sextant, archive, status=3) in (10, 11)
    assert "entry `t/bad`" in sextant("stats", archive, status=3).stderr


def test_an_archive_that_would_fill_the_disk_is_refused(sextant, tmp_path):
    entry = tarfile.TarInfo("t/stream")
    entry.size = 2**30 + 1
    (tmp_path / "a.tar").write_bytes(entry.tobuf() + bytes(2048))
    assert "passes the limit of 1073741824 bytes" in sextant("stats", tmp_path / "a.tar", status=1).stderr
    assert not list(sextant.cache.iterdir())


@pytest.mark.parametrize(
    ("name", "tar_format"), [("a.zip", None), ("a.tar", tarfile.PAX_FORMAT), ("a.tar", tarfile.GNU_FORMAT)]
)
def test_names_beyond_ascii_survive_any_locale(sextant, tmp_path, name, tar_format):
    archive = pack(tmp_path / name, {"été/跟踪/metadata": TSDL, "été/跟踪/flöde": bytes(8)}, tar_format)
    (trace,) = sextant.json("info", archive, env={"LC_ALL": "C"})["traces"]
    assert (trace["path"], trace["events"]) == (f"{archive}/été/跟踪", 2)


def test_paths_name_the_archive_and_never_the_cache(sextant, tmp_path):
    lossy = b"stream { colour = 1; packet.context := struct { u32 packet_size; u32 events_discarded; }; };"
    files = {
        "t/metadata": (METADATA % (lossy.decode(), "u32 n;")).encode() + b"event { na",
        "t/stream": struct.pack("<6I", 96, 0, 1, 96, 5, 2) + b"cut",
        "u/metadata": b"nonsense",
    }
    archive = pack(tmp_path / "a.tar", files)
    result = sextant("info", archive, status=3)
    assert str(sextant.cache) not in result.stdout + result.stderr
    for place in "t/metadata:4:", "t/metadata:6:", "t/stream, byte 24", "u/metadata":
        assert f"{archive}/{place}" in result.stderr
    assert sextant.json("info", archive, status=3)["losses"][0]["file"] == f"{archive}/t/stream"


def test_help_mentions_archives(sextant):
    assert "archive" in sextant("--help", status=0).stdout
