"""Each block of code in the pages is run, is quoted from tested code, or says why it is neither."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap

import pytest

import mpi
from c_programs import needs_cc
from pages import PAGES, ROOT, name_of, parse, read


def is_followed(block, gpu=False):
    return block.note in ("", "saved as") or (gpu and block.note == "gpu")


def walks():
    for page in PAGES:
        blocks = read(page).blocks
        text = "".join(block.text for block in blocks if is_followed(block))
        marks = [
            m for word, m in (("mpirun", mpi.needs_mpi), ("treadle cc", needs_cc)) if word in text
        ]
        if text:
            yield pytest.param(page, False, marks=marks, id=name_of(page))
        if any(block.note == "gpu" for block in blocks):
            yield pytest.param(
                page, True, marks=[*marks, pytest.mark.gpu], id=f"{name_of(page)}-gpu"
            )


def shell(text, folder):
    """Runs commands as a user would who has installed Treadle, and returns what they print."""
    tools = folder / ".tools"
    tools.mkdir(exist_ok=True)
    for name, words in ("python", ""), ("treadle", "-m treadle"):
        (tools / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"\n')
        (tools / name).chmod(0o755)
    own = {"PATH": f"{tools}:{os.environ['PATH']}", "OMPI_MCA_orte_tmpdir_base": str(tools)}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", text],
        cwd=folder,
        env=mpi.environment() | own,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, f"{text}\n{done.stdout}"
    return done.stdout


def was_printed(line, printed, measured):
    """`...` stands for any text. Spaces may differ, and so may numbers that are `measured`."""
    pattern = re.escape("".join(line.split())).replace(r"\.\.\.", ".*")
    if measured:
        pattern = re.sub(r"\d(\d|,|\\\.\d)*", lambda _: r"[\d.,]+", pattern)
    return any(re.search(pattern, "".join(each.split())) for each in printed.splitlines())


def follow(blocks, folder):
    """The blocks of Python run first, as one program. Then the others are taken in order."""
    program = "\n".join(b.text for b in blocks if b.language == "python" and b.note != "saved as")
    (folder / "page.py").write_text(program)
    printed = shell("python page.py", folder) if program else ""
    commands = "".join(block.text for block in blocks if block.language == "sh")
    for block in blocks:
        if block.note == "saved as":
            assert block.detail in commands, f"{block.place}: no command uses {block.detail}"
            (folder / block.detail).write_text(block.text)
        elif block.language == "sh":
            printed += shell(block.text, folder)
        elif not block.language:
            measured = bool(re.search(r"\d m?s\b", block.text))  # It shows a time.
            for line in block.text.splitlines():
                complaint = f"{block.place}: no {line!r} in\n{printed}"
                assert was_printed(line, printed, measured), complaint
        else:
            assert block.language == "python", f"{block.place}: nothing runs this block"


@pytest.mark.parametrize(("page", "gpu"), list(walks()))
def test_a_reader_can_follow(page, gpu, tmp_path, cache_folder):
    blocks = [block for block in read(page).blocks if is_followed(block, gpu)]
    for module in re.findall(r"import (torch|cupy)", "".join(block.text for block in blocks)):
        pytest.importorskip(module)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    follow(blocks, tmp_path)


QUOTES = [block for page in PAGES for block in read(page).blocks if block.note == "quoted from"]


@pytest.mark.parametrize("block", QUOTES, ids=lambda block: block.place)
def test_a_quotation_stands_in_its_file(block):
    """Its paragraphs do, in order, and apart from their indentation."""
    rest = (ROOT / block.detail).read_text()
    for paragraph in block.text.split("\n\n"):
        match = re.search(r"\s+".join(map(re.escape, paragraph.split())), rest)
        assert match, f"{block.detail} lacks\n{paragraph}"
        rest = rest[match.end() :]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```cpp\nint x;\n```", "nothing runs this block"),
        ("<!-- not run: -->\n```cpp\nint x;\n```", "nothing runs this block"),
        ("<!-- not run: why -->\nText.\n\n```cpp\nint x;\n```", "nothing runs this block"),
        ("<!-- saved as: a.c -->\n```c\nint x;\n```", "no command uses a.c"),
        ("```sh\nfalse\ntrue\n```", "false"),
        ("```sh\necho 16 5\n```\n```\n16 4\n```", "no '16 4'"),
        (textwrap.indent("an indented block", "    "), "no 'an indented block'"),
    ],
)
def test_a_faulty_page_fails(text, complaint, tmp_path):
    with pytest.raises(AssertionError, match=complaint):
        follow(list(filter(is_followed, parse(text).blocks)), tmp_path)
