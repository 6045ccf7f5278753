"""What `make install` and `make package` deliver. Nothing is installed outside a temporary folder."""

import os
import re
import shutil

import pytest

from harness import ROOT
from installed import BUILD, THREE_TIER, check_why_and_view, require_plain_build, run
from manual import commands

# Types a line and a tab at a real zsh, and prints what that shows.
ZSH_TAB = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell "LISTMAX=999; stty rows 200 cols 200"
zpty -w shell 'finish() { print; print FINI""SHED; exit }; zle -N finish; bindkey "^B" finish; print REA""DY'
zpty -r shell seen '*READY*'
zpty -w -n shell "$2"$'\t\C-b'
zpty -r shell seen '*FINISHED*'
print -r -- $seen
"""


def options(sextant, command):
    return set(
        re.findall(r"^  (?:-\w, )?(--[\w-]+)", sextant("help", command, status=0).stdout, re.MULTILINE)
    )


def test_every_command_has_a_clean_man_page_with_all_its_options_and_examples(sextant, prefix):
    def render(name):
        page = run(
            "groff", "-man", "-Tutf8", "-ww", "-rLL=300n", "-P-cbou", prefix / f"share/man/man1/{name}.1"
        )
        assert page.stderr == ""
        return page.stdout

    overview = render("sextant")
    for command in commands(sextant):
        assert f"sextant-{command}(1)" in overview
        page = render(f"sextant-{command}")
        assert options(sextant, command) <= set(page.split())
        examples = sextant("help", command).stdout.split("Examples:\n")[1].split("\n\n")[0]
        assert [line for line in examples.splitlines() if line.strip() not in page] == []


def test_bash_completes_commands_options_and_values(sextant, prefix):
    def complete(*words):
        script = """source "$1"; shift; COMP_WORDS=(sextant "$@"); COMP_CWORD=$#
            _sextant sextant "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
        file = prefix / "share/bash-completion/completions/sextant"
        return run("bash", "-c", script, "bash", file, *words).stdout.split()

    assert set(commands(sextant)) <= set(complete(""))
    for command in commands(sextant):
        assert set(complete(command, "--")) == options(sextant, command) | {"--help"}
    assert complete("help", "lat") == ["latency"]
    assert complete("why", "--format", "") == ["text", "csv", "json"]
    assert complete("why", "--format", "=", "j") == ["json"]
    assert complete("latency", "--table", "h") == ["histogram"]
    assert complete("why", "") == []  # Bash then offers files.


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sextant ", "look at the traces in a browser"),
        ("sextant latency --", "'p99 < 2ms'"),
        ("sextant latency --table hi", "stogram"),
        ("sextant view --no-o", "open"),
        ("sextant why a-tr", "ace"),
    ],
)
def test_zsh_completes_commands_options_values_and_files(prefix, tmp_path, typed, offered):
    (tmp_path / "a-trace").mkdir()
    folder = prefix / "share/zsh/site-functions"
    env = {**os.environ, "TERM": "vt100", "HOME": str(tmp_path)}
    shown = run("zsh", "-f", "-c", ZSH_TAB, "zsh", folder, typed, cwd=tmp_path, env=env).stdout
    assert offered in shown
    assert "_arguments:" not in shown


def test_the_package_names_its_needs_and_runs_from_anywhere(sextant, tmp_path, monkeypatch):
    require_plain_build()
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("dpkg-dev is not installed")
    package = run(ROOT / "tools/make-deb", BUILD, tmp_path).stdout.strip()
    run("dpkg-deb", "-x", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    for path in (
        "share/man/man1/sextant-why.1.gz",
        "share/zsh/vendor-completions/_sextant",
        "include/sextant",
    ):
        assert (usr / path).exists()
    assert run("dpkg-deb", "-f", package, "Maintainer").stdout == "The Sextant authors\n"

    # Each library that the program names, whether it links it or loads it, comes with a dependency.
    depends = [part.split()[0] for part in run("dpkg-deb", "-f", package, "Depends").stdout.split(",")]
    owners = run("dpkg-query", "-W", "-f", "${binary:Package} ${Package} ${Provides}\n").stdout.splitlines()
    present = [words[0] for words in map(str.split, owners) if set(words[1:]) & set(depends)]
    provided = set(re.findall(r"/(lib[\w+-]+)\.so", run("dpkg-query", "-L", *present).stdout))
    program = (usr / "bin/sextant").read_bytes()
    named = {name.decode() for name in re.findall(rb"\0(lib[\w+-]+)\.so\.\d+(?=\0)", program)}
    assert {"libClp", "libarchive"} <= named <= provided

    monkeypatch.chdir(tmp_path)
    trace = shutil.copy(THREE_TIER, "trace.tar.xz")
    expected = sextant("why", trace, status=0).stdout
    assert check_why_and_view(sextant, usr) == expected
