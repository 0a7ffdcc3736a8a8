"""Files as editors save them, and as people type them, mean what clean ones do."""

import json

import pytest

TOPOLOGY = """graph ring {
  edge [weight=9]
  0 -- 1 -- 2
  2 -- 0 [link="ucie-standard,buffer=auto"]
}
"""
TRACE = "# cycle source destination flits\n1e1 0 1 5\n12 2 0 40\n"
COMMANDS = "[INTERCMD] CYCLE 70\n[INTERCMD] LOCK 0 0 1\n"
WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n  \n\n"),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "no last line end": str.rstrip,
    "other letter case": str.swapcase,
}


def replayed(lab, topology, trace, encoding="utf-8"):
    (lab.folder / "ring.gv").write_bytes(topology.encode())
    (lab.folder / "trace").write_bytes(trace.encode(encoding))
    return lab.run("noc", "--json", "--topology", "ring.gv", "-I", "trace")


@pytest.mark.parametrize("change", WAYS.values(), ids=WAYS)
def test_a_topology_and_a_trace(lab, change):
    result = json.loads(replayed(lab, change(TOPOLOGY), change(TRACE)).stdout)
    assert (result["mean_latency"], result["longest_latency"]) == ((17 + 52) / 2, 52)


@pytest.mark.parametrize("change", WAYS.values(), ids=WAYS)
def test_a_scenario_and_the_commands_of_its_process(lab, change):
    (lab.folder / "commands").write_bytes(change(COMMANDS).encode())
    text = change("phase1:\n  - cmd: <\n    args: [>]\n    clock_rate: 0.5\n")
    (lab.folder / "sim.yml").write_bytes(
        text.replace("<", "cat").replace(">", "../commands").encode()
    )
    report = lab.sim("sim.yml", "--mesh", "1x1")
    assert report["chiplets"][0]["compute"] == 140
    assert report["notes"] == ["(0,0) still held lock 1 at the end."]


def test_a_comment_ends_at_a_carriage_return_where_all_lines_do(lab):
    result = replayed(
        lab, ("// A ring.\n" + TOPOLOGY).replace("\n", "\r"), TRACE.replace("\n", "\r")
    )
    assert json.loads(result.stdout)["transactions"] == 2


def test_utf_16_is_named(lab):
    message = replayed(lab, TOPOLOGY, TRACE, "utf-16").stderr
    assert "trace: it has zero bytes, as UTF-16 does: save it as UTF-8" in message


def test_a_key_that_means_nothing_is_named(lab):
    report = lab.sim(lab.scenario(["true"], extra="    clockrate: 2\n"))
    assert report["notes"][0].startswith("sim.yml:6: 'clockrate' is ignored; a process has cmd,")
