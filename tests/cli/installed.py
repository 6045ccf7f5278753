"""What the tests of the installed product share. They use the build that the program under test is in."""

import re
import shutil
import subprocess

import pytest

from harness import PROGRAM, ROOT, TIMEOUT_SECONDS
from viewer import Viewer

BUILD = PROGRAM.parent
THREE_TIER = ROOT / "demo/three-tier-small.tar.xz"


def run(*command, status=0, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **options)
    assert done.returncode == status, f"{words}\n{done.stdout[-2000:]}{done.stderr}"
    return done


def check_why_and_view(sextant, prefix):
    """Runs the program under `prefix` in the current folder, and gives what `why` said."""
    sextant.path = prefix / "bin/sextant"
    trace = shutil.copy(THREE_TIER, "trace.tar.xz")
    answer = sextant("why", trace, status=0).stdout
    assert "4 of 30 requests were slow" in answer
    with Viewer(sextant, trace) as viewer:
        page = viewer.request(f"/?token={viewer.token}")
        assert page.status == 200
        assert b"<title>Sextant" in page.body and b'<script type="module"' in page.body
        assert viewer.request("/api/status").status == 200
    return answer


def require_plain_build():
    settings = BUILD / "CMakeCache.txt"
    if not settings.is_file():
        pytest.skip(f"{PROGRAM} is not in a build folder")
    if re.search(r"^SEXTANT_SANITIZE:STRING=.", settings.read_text(), re.MULTILINE):
        pytest.skip("a build with sanitizers is not for installing")
