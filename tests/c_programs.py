"""Builds C programs with `treadle cc` and with gcc, and runs them."""

import os
import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

import treadle

COMMAND = Path(treadle.__file__).parent / "bin" / "treadle"
needs_cc = pytest.mark.skipif(
    not COMMAND.with_name("treadle-cc").exists(), reason="Treadle was built without Clang"
)


def run(*command, status=0, cwd=None, stdin=None, **environment):
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        timeout=600,
        cwd=cwd,
        input=stdin,
        env=os.environ | environment,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done


def cc(*arguments, **options):
    return run(COMMAND, "cc", *arguments, **options)


def written(folder, text):
    (folder / "program.c").write_text(textwrap.dedent(text))
    return folder / "program.c"


def remarks_by_line(text):
    found = {}
    for line, remark in re.findall(r":(\d+):\d+: remark: (.*)", text):
        found.setdefault(int(line), []).append(remark)
    return found


@dataclass
class Outcome:
    output: str
    compiling: dict
    """The remarks of --treadle-explain, by line."""
    running: dict
    """Those of $TREADLE_EXPLAIN."""


def with_treadle(source, folder, *flags):
    program = folder / "treadle_built"
    built = cc("-O1", "--treadle-explain", *flags, source, "-o", program, "-lm")
    done = run(program, TREADLE_EXPLAIN="1")
    return Outcome(done.stdout, remarks_by_line(built.stderr), remarks_by_line(done.stderr))


def with_gcc(source, folder, *flags):
    program = folder / "gcc_built"
    run("gcc", "-w", "-ffp-contract=off", *flags, source, "-o", program, "-lm")
    return run(program).stdout
