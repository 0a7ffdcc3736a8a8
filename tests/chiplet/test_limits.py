"""Each limit of docs/network.md and docs/chiplets.md, from both sides and in little memory."""

import json
import resource

import pytest


def capped(lab, *words):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 27, 1 << 27))

    return lab.run(*words, preexec_fn=cap)


def one_packet(lab, *words, line="0 0 1 1"):
    (lab.folder / "trace").write_text(line)
    return capped(lab, "noc", "--json", "-I", "trace", *words)


@pytest.mark.parametrize(
    ("under", "past", "message"),
    [
        ("--mesh=256x256", "--mesh=65537", "from 1 to 65536 nodes"),
        ("--torus=" + "1x" * 20_000 + "64x64", "--torus=2" + "x2" * 64, "from 1 to 65536 nodes"),
        ("--ring=2 --channels=32", "--ring=2 --channels=33", "not in range"),
        ("--ring=2 --link=delay=1e9", "--ring=2 --link=delay=2e9", "from 0 to 1000000000"),
        ("--ring=2 --ghz=1000", "--ring=2 --ghz=nan", "from 0.001 to 1000"),
        ("--ring=2 -L0", "--ring=2 -L-1", "-L must be from 0"),
    ],
    ids=["nodes", "dimensions", "channels", "delay", "clock", "length"],
)
def test_a_network(lab, under, past, message):
    assert json.loads(one_packet(lab, *under.split()).stdout)["flit_hops"] == 1
    assert message in one_packet(lab, *past.split()).stderr


def test_a_graphs_nodes(lab):
    for nodes in 2048, 2049:
        edges = ";".join(f"{node // 2}--{node}" for node in range(1, nodes))
        (lab.folder / f"{nodes}.gv").write_text(f"graph {{{edges}}}")
    assert json.loads(one_packet(lab, "--topology=2048.gv").stdout)["flit_hops"] == 1
    assert "from 1 to 2048 nodes" in one_packet(lab, "--topology=2049.gv").stderr
    all_nodes = "{" + " ".join(map(str, range(10_000))) + "}"
    (lab.folder / "dense.gv").write_text(f"graph {{ {all_nodes} -- {all_nodes} }}")
    assert "from 1 to 2048 nodes" in one_packet(lab, "--topology=dense.gv").stderr


def test_a_traces_cycles_and_flits(lab):
    words = "--ring=2", "--model=packet"
    last = json.loads(one_packet(lab, *words, line=f"{2**53 - 1} 0 1 {2**32 - 2}").stdout)
    assert last["longest_latency"] == 2**32 + 2
    assert "is not a cycle" in one_packet(lab, *words, line=f"{2**53} 0 1 1").stderr
    assert "number of flits must be" in one_packet(lab, *words, line=f"0 0 1 {2**32 - 1}").stderr


def test_a_simulation_runs_where_addresses_and_files_are_limited(lab):
    result = capped(lab, "sim", *lab.row("send 1 3000000", "receive 0 3000000"))
    assert result.stdout.endswith("elapses 187505 cycle.\n"), result.stderr
