"""The manual stays true: its examples run and print what it shows, and its links lead somewhere.

An example is a `sextant` command in a block of a page, or under "Examples" in help. It runs in a folder where
the usual placeholders, such as TRACE, stand for the demo. One that needs what the demo lacks must still get
past the parser. The other programs on a line, such as ssh, are never run.
"""

import re
import shlex
import tarfile
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import Path

import pytest

import manual
from harness import ROOT, Sextant
from installed import THREE_TIER
from record_stream import CALL, IDLE, RETURN, TASK, dump, item, log, stream, switch
from viewer import Viewer

# Examples name these to stand for the reader's own events, threads and programs.
NOT_IN_THE_DEMO = re.compile(
    r"\b(4211|make|thread control|postgres|app:send|job/|hosts16|capture\.bin|app\.exe|tasks\.yaml|18:12:43)"
    r"|^(memory|calls) |--check .* (TRACE|perf\.data)|perf\.baseline"
    r"|semaphores\.yaml .*my-trace|jobs\.(yaml|xml)"
)
EMPTY_ANSWER = re.compile("outside the trace|nothing passes|no events from")
SURFACE = (ROOT / "tests/cli/surface.txt").read_text()


@dataclass
class Example:
    words: list
    program: str = "sextant"
    input: str = ""  # The file after `<`.
    shown: list = field(default_factory=list)
    status: int = 0

    def __str__(self):
        return shlex.join([self.program, *self.words])


def examples_on(line):
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    found, current = [], None
    for word in lexer:
        if current and word == "<":
            current.input = next(lexer)
        elif word and not word.strip("();<>|&"):
            current = None
        elif current:
            current.words.append(word)
        elif Path(word).name in ("sextant", "sextant-mpi"):
            found.append(current := Example([], Path(word).name))
    return [example for example in found if example.words[:1] not in ([], ["COMMAND"], ["$@"])]


def examples_in(text):
    """In a block with `$` prompts, the other lines are what the command before them prints."""
    session, found, latest = text.startswith("$ "), [], []
    for line in text.replace("\\\n", "").splitlines():
        if line == "$ echo $?":
            latest = None
        elif latest is None:
            found[-1].status, latest = int(line), []
        elif session and not line.startswith("$ "):
            for example in latest:
                example.shown.append(line)
        else:
            latest = examples_on(line) if re.search(r"\bsextant(-mpi)? ", line) else []
            found += latest
    return found


def matches(shown, output):
    """`...` stands for any text within a line, or for any lines if it is alone on its own."""
    lines = [
        r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + r" *\n"
        for line in shown
    ]
    return re.fullmatch("".join(lines), output) is not None


@pytest.fixture(scope="module")
def sextant(tmp_path_factory):
    return Sextant(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def placeholders(tmp_path_factory):
    """A folder with a file for each name that examples use for the reader's own."""
    folder = tmp_path_factory.mktemp("placeholders")
    with tarfile.open(THREE_TIER) as archive:
        archive.extractall(folder / "TRACE")
    hosts = {path.parent.name: path.parent for path in (folder / "TRACE").rglob("kernel")}
    for name, target in {
        **hosts,
        **dict.fromkeys(["my-trace", "my-session", "slow", "trace"], folder / "TRACE"),
        "server": hosts["web"],
    }.items():
        (folder / name).symlink_to(target)
    records = stream(switch(1, IDLE, TASK) + item(CALL, 16, 2) + item(RETURN, 16, 3) + switch(4, TASK, IDLE))
    (folder / "records.bin").write_bytes(records)
    (folder / "console.log").write_bytes(log(dump(records)))
    (folder / "questions.sql").write_text("select count(*) from events;")
    (messages,) = [block.text for block in manual.blocks("docs/clocks.md") if "send_time" in block.text]
    (folder / "messages.txt").write_text(messages)
    for name, model in manual.models("docs/models.md").items():
        (folder / f"{name}.yaml").write_text(model)
    (pattern,) = [
        block.text for block in manual.blocks("docs/trace-compass-xml.md") if block.language == "xml"
    ]
    (folder / "messages.xml").write_text(pattern)
    (folder / "demo").symlink_to(ROOT / "demo")
    return folder


@pytest.fixture
def check(sextant, placeholders, tmp_path_factory, monkeypatch):
    def check(example):
        folder = tmp_path_factory.mktemp("example")
        monkeypatch.chdir(folder)
        if example.program == "sextant-mpi":  # It gives sextant's answers, as its own tests show.
            assert f"\nsextant-mpi {example.words[0]}\n" in SURFACE, example
        if example.words[0] == "record":  # It would trace this machine, so only tests/guest runs it.
            for word in takewhile(lambda word: word != "--", example.words):
                assert word[0] != "-" or re.search(rf"\n\w+ record {word}:", SURFACE), example
            return
        if needs_more_than_the_demo(example):
            assert not example.shown, f"only an example that runs may show its output: {example}"
            check_parsing(sextant, example.words)
            return
        outputs = [after for word, after in pairwise(example.words) if word == "-o"]
        for path in placeholders.iterdir():
            if path.name not in outputs:
                (folder / path.name).symlink_to(path)
        check_running(sextant, example)

    return check


def needs_more_than_the_demo(example):
    words = example.words
    if words[0] == "rtems":  # Without a file, it would connect to a target.
        return {"-H", "--host"} & set(words) or not {"records.bin", "console.log"} & set(words)
    return not any(word.startswith("demo/") for word in words) and NOT_IN_THE_DEMO.search(" ".join(words))


def check_parsing(sextant, words):
    """Wrong usage is status 2, and is told before any file is opened."""
    if words[0] == "rtems":
        # Given a file, it connects to nothing. The example's address is left out all the same.
        line = re.sub(r" (-H|--host\b)[ =]?\S+", r" \1 127.0.0.1", shlex.join(words))
        words = [*shlex.split(line), "absent"]
    assert "No such file" in sextant(*words, status=1).stderr


def check_running(sextant, example):
    words = []
    for word in example.words:
        words += sorted(map(str, Path().glob(word))) if word.startswith("demo/*") else [word]
        assert not re.fullmatch(r"\d\d:\d\d[\d:.]*", word), f"add Z, for readers in other zones: {example}"
    if words[0] == "view":
        with Viewer(sextant, *words[1:], "--port", "0") as viewer:
            address = viewer.address.geturl().replace(viewer.token, "TOKEN")
            stdout, stderr = address.replace(f":{viewer.address.port}/", ":8000/") + "\n", ""
    else:
        text = Path(example.input).read_bytes() if example.input else b""
        result = sextant(*words, status=example.status, input=text)
        stdout, stderr = result.stdout, result.stderr
        assert not EMPTY_ANSWER.search(stderr), f"{example}\n{stderr}"
    if example.shown:
        agrees = matches(example.shown, stdout) or matches(example.shown, stderr + stdout)
        assert agrees, f"the page shows something else than\n$ {example}\n{stderr}{stdout}"


@pytest.mark.parametrize("page", manual.PAGES)
def test_a_pages_examples_run_and_print_what_it_shows(sextant, check, page):
    for block in manual.blocks(page):
        if block.language == "sql":
            assert sextant.json("sql", "-q", block.text, THREE_TIER)["result"], block.text
        elif block.language in ("", "sh", "console"):
            for example in examples_in(block.text):
                check(example)


def test_every_command_has_examples_in_its_help_that_run(sextant, check):
    for command, text in manual.helps(sextant).items():
        examples = examples_in("\n".join(manual.section(text, "Examples")))
        assert {example.words[0] for example in examples} == {command}
        for example in examples:
            check(example)


def test_commands_and_options_in_sentences_exist(sextant):
    helps = manual.helps(sextant) | {"help": "", "--help": "", "--version": ""}
    for page in manual.PAGES:
        for command, rest in re.findall(r"`(?:build/)?sextant ([a-z-]+)([^`]*)`", manual.prose(page)):
            assert command in helps, f"{page}: sextant {command}"
            for option in re.findall(r" (--?[a-zA-Z][\w-]*)", rest):
                assert re.search(rf" {option}[ ,\n]", helps[command]), f"{page}: sextant {command} {option}"


def test_the_index_leads_to_a_page_for_each_command_and_the_manual_has_each_option(sextant):
    index = dict(re.findall(r"^\| \[`(\w+)`\]\(([\w.-]+)", manual.prose("docs/commands.md"), re.MULTILINE))
    helps = manual.helps(sextant)
    assert set(index) == set(helps)
    everything = "".join((ROOT / page).read_text() for page in manual.PAGES)
    for command, text in helps.items():
        assert re.search(rf"(`|sextant ){command}\b", (ROOT / "docs" / index[command]).read_text()), command
        for option in re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE):
            assert re.search(rf"{option}(?![\w-])", everything), f"no page tells of {command} {option}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", manual.prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in manual.PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", manual.prose(page)):
            target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
            assert target.exists(), f"{page}: {path}"
            assert not anchor or anchor in anchors(target), f"{page}: {path}#{anchor}"
        assert page == "README.md" or f"]({page})" in manual.prose("README.md"), f"README.md lacks {page}"


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`((?:[a-z0-9]+/)+[a-z_]+\.(?:c|h|def))`", manual.prose("docs/architecture.md"))
    assert named
    assert [name for name in named if not (ROOT / "src" / name).exists()] == []


def test_the_pages_that_the_source_names_exist():
    source = "".join(file.read_text() for file in ROOT.glob("src/**/*.[ch]"))
    assert set(re.findall(r"docs/[\w-]+\.md", source)) <= set(manual.PAGES)


@pytest.mark.parametrize(
    "text",
    [
        "sextant stats --no-such-option job/",
        "sextant stats --by no_such_field TRACE",
        "sextant stats demo/moved",
        "sextant state --at +1h demo/actors",
        "mpirun -n 2 sextant-mpi print job/",
        "$ sextant stats --format csv demo/actors\nname,count\nmessage:actor_send,4001\n...",
        "$ sextant stats --format csv demo/actors\nname,count",
        "$ sextant stats demo/actors\n...\n$ echo $?\n4",
    ],
)
def test_a_rotten_example_is_caught(check, text):
    (example,) = examples_in(text)
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        check(example)
