"""Reads what Sextant says of itself: the pages of the manual, and the program's help."""

import re
from dataclasses import dataclass

from harness import ROOT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$|(?<=\n\n)((?: {4}[^\n]*\n|\n(?= {4}))+)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str  # An indented block is "sh".
    text: str


def blocks(page):
    return [
        Block("sh", re.sub(r"(?m)^ {4}", "", indented)) if indented else Block(language, fenced)
        for language, fenced, indented in BLOCK.findall((ROOT / page).read_text())
    ]


def prose(page):
    return BLOCK.sub("", (ROOT / page).read_text())


def models(page):
    """The page's YAML blocks, by the name that each gives itself."""
    texts = [block.text for block in blocks(page) if block.language == "yaml"]
    return {re.search(r"^name: (\w+)", text, re.MULTILINE)[1]: text for text in texts}


def section(text, heading):
    """The entries below a heading of help, each on one line."""
    found = re.search(rf"^{heading}:\n((?:  .*\n)+)", text, re.MULTILINE)
    return re.sub(r"\n {3,}", "  ", found[1]).strip().split("\n  ") if found else []


def commands(sextant):
    names = [entry.split()[0] for entry in section(sextant("--help", status=0).stdout, "Commands")]
    assert {"why", "view"} <= set(names)
    return names


def helps(sextant):
    """Each command's help. `manual` is for installers, and the overview leaves it out."""
    return {name: sextant("help", name, status=0).stdout for name in [*commands(sextant), "manual"]}
