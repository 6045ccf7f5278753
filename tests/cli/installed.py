"""What the tests of the installed product share. They use the build that the program under test is in."""

import re
import subprocess

import pytest

from harness import PROGRAM, ROOT, TIMEOUT_SECONDS

BUILD = PROGRAM.parent
THREE_TIER = ROOT / "demo/three-tier-small.tar.xz"


def run(*command, status=0, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **options)
    assert done.returncode == status, f"{words}\n{done.stdout[-2000:]}{done.stderr}"
    return done


def require_plain_build():
    settings = BUILD / "CMakeCache.txt"
    if not settings.is_file():
        pytest.skip(f"{PROGRAM} is not in a build folder")
    if re.search(r"^SEXTANT_SANITIZE:STRING=.", settings.read_text(), re.MULTILINE):
        pytest.skip("a build with sanitizers is not for installing")
