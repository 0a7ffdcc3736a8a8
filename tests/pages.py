"""Reads the project's Markdown: each page's blocks of code, links and headings.

docs/contributing.md says what the comments ahead of a block mean.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
FOLDERS = "bench cmake docs examples include python src tests tools".split()  # noqa: SIM905
FILES = [*ROOT.glob("*.*"), *(path for name in FOLDERS for path in (ROOT / name).rglob("*.*"))]
PAGES = sorted(path for path in FILES if path.suffix == ".md")
NOTE = re.compile(r"<!-- (?:(not run|nothing below is run|quoted from|saved as): (\S.*)|(gpu)) -->")


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    note: str  # The comment's words up to its colon, or "".
    detail: str  # And those after it.


@dataclass(frozen=True)
class Page:
    blocks: list[Block]
    links: list[str]
    anchors: set[str]
    code_words: list[str]


def name_of(path):
    return str(path.relative_to(ROOT))


@cache
def read(path):
    return parse(path.read_text(), name_of(path))


def parse(text, name="page"):
    tokens = MarkdownIt().enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    return Page(
        blocks=list(_blocks(tokens, name)),
        links=[
            t.attrs.get("href") or t.attrs["src"]
            for t in inline
            if t.tag in ("a", "img") and t.attrs
        ],
        anchors=set(_anchors(tokens)),
        code_words=[token.content for token in inline if token.type == "code_inline"],
    )


def _blocks(tokens, name):
    standing = note = ("", "")
    for token in tokens:
        if token.type in ("fence", "code_block"):
            yield Block(f"{name}:{token.map[0] + 1}", token.info, token.content, *note)
        note = standing
        if token.type == "html_block" and (match := NOTE.fullmatch(token.content.strip())):
            note = (match[1] or match[3], match[2] or "")
            if match[1] == "nothing below is run":
                standing = note = ("not run", match[2])


def _anchors(tokens):
    """As GitHub makes them."""
    seen = Counter()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            words = "".join(child.content for child in tokens[index + 1].children)
            anchor = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1
