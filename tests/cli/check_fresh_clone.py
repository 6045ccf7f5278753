"""A fresh clone is built, installed and deleted. Too slow for `make test`: CI names this file."""

import shutil
import subprocess

from harness import ROOT
from installed import THREE_TIER, run
from viewer import Viewer

BUILD_SECONDS = 1800


def test_the_installed_program_and_the_package_outlive_their_checkout(sextant, tmp_path, monkeypatch):
    checkout = tmp_path / "checkout"
    run("git", "clone", "--quiet", ROOT.as_uri(), checkout)
    make = ["make", "-C", checkout, "install", "package", f"PREFIX={tmp_path / 'prefix'}"]
    subprocess.run(make, check=True, timeout=BUILD_SECONDS)
    (package,) = checkout.glob("build/sextant_*.deb")
    run("dpkg-deb", "-x", package, tmp_path / "root")
    shutil.rmtree(checkout)

    monkeypatch.chdir(tmp_path)
    trace = shutil.copy(THREE_TIER, "trace.tar.xz")
    for prefix in (tmp_path / "prefix", tmp_path / "root/usr"):
        sextant.path = prefix / "bin/sextant"
        assert "4 of 30 requests were slow" in sextant("why", trace, status=0).stdout
        assert (prefix / "share/doc/sextant/LICENSE.preact").is_file()
        with Viewer(sextant, trace) as viewer:
            page = viewer.request(f"/?token={viewer.token}")
            assert (page.status, b'<script type="module"' in page.body) == (200, True)
