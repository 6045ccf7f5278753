"""The layer check passes what the architecture allows, and fails on everything else."""

import subprocess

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
