"""The layer check passes what the architecture allows, and fails on everything else."""

import subprocess
import sys

import pytest

from harness import ROOT


def check(tmp_path, includer, include):
    src = tmp_path / "src"
    for layer in ("base", "ctf", "table", "history", "api", includer):
        (src / layer).mkdir(parents=True, exist_ok=True)
        (src / layer / "a.h").touch()
    (src / includer / "a.c").write_text(f"// A comment.\n#include {include}\n")
    return subprocess.run([ROOT / "tools/check-layers", src], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("includer", "include"),
    [("ctf", '"base/a.h"'), ("ctf", '"a.h"'), ("cli", '"history/a.h"'), ("base", "<sys/stat.h>")],
)
def test_own_lower_and_system_headers_pass(tmp_path, includer, include):
    result = check(tmp_path, includer, include)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("includer", "include", "target"),
    [
        ("base", '"ctf/a.h"', "ctf"),
        ("base", "<ctf/a.h>", "ctf"),
        ("base", '"../ctf/a.h"', "ctf"),
        ("ctf", '"table/a.h"', "table"),
        ("graph", '"history/a.h"', "history"),
        ("cli", '"api/a.h"', "api"),
    ],
)
def test_including_upwards_or_sideways_fails_at_its_line(tmp_path, includer, include, target):
    result = check(tmp_path, includer, include)
    assert result.returncode == 1
    assert f"src/{includer}/a.c:2: {includer} may not include {target}" in result.stderr


def test_a_folder_without_a_place_fails(tmp_path):
    result = check(tmp_path, "misc", '"base/a.h"')
    assert result.returncode == 1
    assert "misc is not a layer" in result.stderr


def check_files(tmp_path, files, tool=ROOT / "tools/check-layers"):
    for name, text in files.items():
        path = tmp_path / "src" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return subprocess.run([sys.executable, tool, tmp_path / "src"], capture_output=True, text=True)


def test_a_circle_through_a_source_and_its_header_fails_with_each_step(tmp_path):
    files = {
        "ctf/a.h": "",
        "ctf/a.c": '#include "b.h"',
        "ctf/b.h": '#include "c.h"',
        "ctf/c.h": '\n#include "a.h"',
    }
    result = check_files(tmp_path, files)
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "include circle: ctf/a -> ctf/b -> ctf/c -> ctf/a",
        "  src/ctf/a.c:1: includes ctf/b.h",
        "  src/ctf/b.h:1: includes ctf/c.h",
        "  src/ctf/c.h:2: includes ctf/a.h",
    ]


def test_a_circle_of_sub_folders_fails_though_their_files_have_none(tmp_path):
    files = {
        "ctf/x/a.c": '#include "ctf/y/b.h"',
        "ctf/y/a.c": '#include "ctf/x/b.h"',
        "ctf/x/b.h": "",
        "ctf/y/b.h": "",
    }
    result = check_files(tmp_path, files)
    assert result.returncode == 1
    assert "include circle: ctf/x/ -> ctf/y/ -> ctf/x/" in result.stderr


def test_a_sub_folder_may_lie_between_files_of_its_parent(tmp_path):
    files = {"ctf/top.c": '#include "ctf/x/a.h"', "ctf/x/a.h": '#include "ctf/bottom.h"', "ctf/bottom.h": ""}
    result = check_files(tmp_path, files)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_circle_in_the_table_fails(tmp_path):
    tool = tmp_path / "check-layers"
    tool.write_text((ROOT / "tools/check-layers").read_text().replace('"base": []', '"base": ["table"]'))
    result = check_files(tmp_path, {"base/a.h": ""}, tool)
    assert result.returncode == 1
    assert "the table of layers has a circle: base -> table -> base" in result.stderr


@pytest.mark.parametrize(
    "second", ["struct job {", "static const struct job\n{", "    union job {", "enum job {"]
)
def test_a_tag_defined_twice_fails(tmp_path, second):
    result = check_files(tmp_path, {"base/a.c": "struct job {", "ctf/a.c": f"\n{second}"})
    assert (result.returncode, result.stderr) == (
        1,
        "src/ctf/a.c:2: the tag job is also defined at src/base/a.c:1\n",
    )


@pytest.mark.parametrize(
    "use", ["struct job;", "struct job j = {0};", "// struct job {", 'puts("struct job {");']
)
def test_a_tag_may_be_used_and_quoted(tmp_path, use):
    result = check_files(tmp_path, {"base/a.c": "struct job {", "ctf/a.c": use})
    assert (result.returncode, result.stderr) == (0, "")
