import os
from collections import Counter

from property import campaign
from property.checks import CHECKS


def verdicts(log):
    return Counter(record["verdict"] for record in campaign.read(log))


def test_a_short_campaign_agrees_with_numpy_and_goes_on_where_it_ended(tmp_path):
    log = tmp_path / "log"
    assert campaign.main([str(log), "40"]) == 0
    assert campaign.main([str(log), "150", "--workers", "2"]) == 0
    assert sorted(record["seed"] for record in campaign.read(log)) == list(range(150))
    assert verdicts(log)["agreed"] > 140


def test_crashes_and_errors_are_grouped_by_kind(tmp_path, monkeypatch, capsys):
    def check(program):
        if len(program.source) % 2:
            os._exit(1)
        raise ValueError(f"wrong at {len(program.source)}")

    monkeypatch.setitem(CHECKS, "meshes", check)
    assert campaign.main([str(tmp_path / "log"), "12", "--check", "meshes"]) == 1
    assert verdicts(tmp_path / "log") == {"failed": 12}
    lines = capsys.readouterr().out.splitlines()
    kinds = [line.partition(" failed: ")[2] for line in lines if " failed: " in line]
    assert kinds == ["ValueError wrong at", "crashed"]
