"""`sextant record` traces a whole kernel, so it is run only in the lab's guest: `make test-guest`."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT, Sextant

LAB = ROOT / "tests/lab"


class Lab:
    def __init__(self, folders):
        self.guest = Path(os.environ.get("GUEST", ROOT / "build/guest"))
        self.folders = folders

    def build(self, *extras):
        has_lttng = any(self.guest.glob("root/lib/modules/*/lttng"))
        if not (self.guest / "root.img").exists() or ("lttng" in extras and not has_lttng):
            subprocess.run([LAB / "build-guest", self.guest, *extras], check=True)

    def run(self, script, *files, **settings):
        """What a script of this folder leaves in /out."""
        folder = self.folders.mktemp("boot")
        subprocess.run([LAB / "bundle", self.guest, PROGRAM, folder / "program"], check=True)
        words = [self.guest, Path(__file__).with_name(script), folder / "out", folder / "program", *files]
        subprocess.run([LAB / "run-in-guest", *words], check=True, env=os.environ | settings)
        return folder / "out"

    def cases(self, tracer):
        choice = self.folders.mktemp("choice") / "tracer"
        choice.write_text(tracer)
        return self.run("cases.sh", choice, LAB / "common")

    def record(self, scenario):
        out = self.folders.mktemp(scenario) / "out"
        settings = {"GUEST": str(self.guest), "SEXTANT": str(PROGRAM)}
        subprocess.run([LAB / "record", scenario, "sextant", out], check=True, env=os.environ | settings)
        return out


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory)
    lab.build()
    return lab


@pytest.fixture(scope="session")
def sextant(tmp_path_factory):
    return Sextant(tmp_path_factory.mktemp("cache"))
