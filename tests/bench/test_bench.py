import json
import textwrap

import numpy as np
import pytest
from treadle.bench import tiling, unseen
from treadle.bench.__main__ import main
from treadle.bench.case import Tolerance
from treadle.bench.own import OwnSuite
from treadle.bench.validation import judge

KERNELS = {
    "doubles": "x *= 2\n    return x.sum()",
    "refused": "return eval('x')",
    "crashes": "import os\n    os.abort()",
    "hangs": "import time\n    time.sleep(60)",
}


@pytest.fixture
def checkout(tmp_path):
    """Laid out as NPBench is."""
    (tmp_path / "bench_info").mkdir()
    for name, body in KERNELS.items():
        folder = tmp_path / "npbench" / "benchmarks" / "group" / name
        folder.mkdir(parents=True)
        (folder / f"{name}_numpy.py").write_text(f"def kernel(x):\n    {body}\n")
        (folder / f"{name}.py").write_text(
            textwrap.dedent("""
                import numpy as np
                def initialize(n):
                    return np.arange(n)
            """)
        )
        info = {
            "relative_path": f"group/{name}",
            "module_name": name,
            "func_name": "kernel",
            "parameters": {"M": {"N": 10}},
            "init": {"func_name": "initialize", "input_args": ["N"], "output_args": ["x"]},
            "input_args": ["x"],
            "output_args": ["x"],
        }
        (tmp_path / "bench_info" / f"{name}.json").write_text(json.dumps({"benchmark": info}))
    return tmp_path


def run(tmp_path, *arguments):
    status = main(
        [*map(str, arguments), "--repeat=1", "--skip-roofline", f"--json={tmp_path / 'out.json'}"]
    )
    record = json.loads((tmp_path / "out.json").read_text())
    return status, {row["name"]: row["results"]["treadle"] for row in record["benchmarks"]}, record


def test_every_own_benchmark_is_right(tmp_path):
    status, results, record = run(tmp_path, "--preset=S", *OwnSuite().names())
    assert status == 0, results
    assert results["heat_2d"]["verdict"] == "identical"
    assert {result["verdict"] for result in results.values()} <= {"identical", "close"}
    assert record["speedups"].keys() == {"numpy"}


def test_every_unseen_program_is_right(tmp_path):
    status, results, _ = run(tmp_path, "--preset=S", "--programs", unseen.__file__)
    assert status == 0, results
    assert len(results) == 10
    assert {result["verdict"] for result in results.values()} <= {"identical", "close"}


def test_steps_in_one_call_give_what_they_give_in_many(capsys):
    assert tiling.main(["--preset", "S"]) == 0
    assert capsys.readouterr().out.count("x\n") == 6


def test_a_failure_is_a_row_and_the_rest_go_on(checkout, capsys):
    status, results, _ = run(checkout, "--npbench", checkout, "crashes", "refused", "doubles")
    assert status == 1
    assert "status -6" in results["crashes"]["error"]
    assert results["refused"]["error"].startswith("CompileError")
    assert results["doubles"]["verdict"] == "identical"
    assert "over 1 of 3" in capsys.readouterr().out


def test_a_hang_is_cut_short(checkout):
    _, results, _ = run(checkout, "--npbench", checkout, "hangs", "--timeout=1")
    assert results["hangs"]["error"] == "took more than 1 s"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["heat"], "the names are smooth_1d"), (["--npbench", "nowhere"], "no NPBench checkout")],
)
def test_bad_arguments_are_explained(arguments, message, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("outputs", "verdict"),
    [
        ([[0.0, 1e3]], "identical"),
        ([[-0.0, 1e3]], "close"),
        ([[1e-3, 1e3]], "close"),
        ([[1.0, 1e3]], "WRONG"),
        ([[np.nan, 1e3]], "WRONG"),
        ([[[0.0, 1e3]]], "WRONG"),
        ([], "WRONG"),
    ],
)
def test_outputs_are_judged_by_element_then_by_norm(outputs, verdict):
    assert judge([np.array([0.0, 1e3])], list(map(np.array, outputs)), Tolerance()) == verdict
