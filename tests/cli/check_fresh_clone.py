"""A fresh clone is built, installed and deleted. Too slow for `make test`: CI names this file."""

import shutil
import subprocess

from harness import ROOT
from installed import check_why_and_view, run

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
    for prefix in (tmp_path / "prefix", tmp_path / "root/usr"):
        check_why_and_view(sextant, prefix)
        assert (prefix / "share/doc/sextant/LICENSE.preact").is_file()
