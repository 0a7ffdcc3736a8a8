"""The programs in programs/ print what gcc's builds print, and their loops fare as they say.

`// runs` marks a loop that Treadle runs in some call, the words of REMARKS what the passes
make of it, `declines: REASON` one that is left to the original in some call, and `// kept: REASON`
one that is not lifted.
"""

import re
from pathlib import Path

import pytest

from c_programs import needs_cc, with_gcc, with_treadle

pytestmark = needs_cc

REMARKS = {
    "parallel": "independent",
    "in order": "in order",
    "by blocks": "goes by blocks",
    "reduction": "is a reduction",
}
SOURCES = sorted(Path(__file__).with_name("programs").glob("*.c"))


def expectations(source, place):
    """For each marked line, the words that its remarks must have when compiling and running."""
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if kept := re.search(r"// kept: (.*)", line):
            yield number, ["not lifted", kept[1]], []
        elif runs := re.search(r"// runs(.*)", line):
            compiling = ["loop lifted"] * ("#pragma" not in line)
            compiling += [REMARKS[mark] for mark in REMARKS if mark in runs[1]]
            yield number, compiling, [f"run on {place}", *re.findall("declines: (.*)", runs[1])]


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_a_program_prints_what_gccs_build_prints(source, target, tmp_path):
    # A GPU's exp and sin differ from the C library's in their last bits.
    flags = ["-DOWN_FUNCTIONS"] * (target == "cuda")
    ours = with_treadle(source, tmp_path, f"--treadle-target={target}", *flags)
    assert ours.output == with_gcc(source, tmp_path, *flags)
    for line, compiling, running in expectations(source, target.removeprefix("interpreter-")):
        for wanted, remarks in (compiling, ours.compiling), (running, ours.running):
            said = "\n".join(remarks.get(line, []))
            assert all(words in said for words in wanted), (line, wanted, said)
