"""Holds many random programs against NumPy, and groups those that fail by kind.

Each verdict is a line of the log. Given a log that exists, it goes on where that ends.
"""

import argparse
import hashlib
import json
import multiprocessing
import random
from collections import Counter, defaultdict
from pathlib import Path

from property.checks import CHECKS, FAMILIES
from property.isolation import error_of, isolated, kind_of

# Of each hundred seeds. Stencils and grids are slow to interpret, and contractions soon repeat.
FAMILY_SHARES = {
    "functions": 23,
    "language": 20,
    "wide": 13,
    "nests": 11,
    "lines": 7,
    "masks": 7,
    "general": 6,
    "scalars": 6,
    "records": 3,
    "contraction": 2,
    "stencil": 1,
    "grid": 1,
}
CHECK_SHARES = {"pipeline-cpu": 47, "pipeline-cuda": 50, "cpu": 3}
SEEDS_FOR_A_PROCESS = 1000


def read(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


class Campaign:
    def __init__(self, log, check):
        self.log = log
        self.check = check
        records = read(log)
        self.seeds = {record["seed"] for record in records}
        self.digests = {record["digest"] for record in records if "digest" in record}

    def job(self, seed):
        rng = random.Random(f"job {seed}")
        family, check = (
            rng.choices(list(shares), shares.values())[0]
            for shares in (FAMILY_SHARES, CHECK_SHARES)
        )
        return {"seed": seed, "family": family, "check": self.check or check}

    def judged(self, job):
        program = FAMILIES[job["family"]](job["seed"])
        digest = hashlib.sha256(program.source.encode()).hexdigest()[:16]
        if digest in self.digests:
            return job | {"verdict": "repeated"}
        self.digests.add(digest)
        if failure := error_of(CHECKS[job["check"]], program):
            verdict = "refused" if "CompileError" in kind_of(failure) else "failed"
            return job | {"digest": digest, "verdict": verdict, "failure": failure}
        return job | {"digest": digest, "verdict": "agreed"}

    @staticmethod
    def lost(job, how):
        return job | {"verdict": "failed", "failure": how}

    def run(self, seeds):
        jobs = [self.job(seed) for seed in seeds if seed not in self.seeds]
        with self.log.open("a", buffering=1) as log:
            for first in range(0, len(jobs), SEEDS_FOR_A_PROCESS):
                batch = jobs[first : first + SEEDS_FOR_A_PROCESS]
                for record in isolated(self.judged, batch, self.lost):
                    self.digests.add(record.get("digest"))
                    log.write(json.dumps(record) + "\n")


def summarise(records):
    """Counts the distinct programs that agreed, lists the others, and tells if any failed."""
    agreed = {each["digest"]: each for each in records if each["verdict"] == "agreed"}
    counts = Counter((each["family"], each["check"]) for each in agreed.values())
    checks = sorted({check for _, check in counts})
    print(f"{'':12}" + "".join(f"{check:>15}" for check in checks))
    for family in FAMILIES:
        print(f"{family:12}" + "".join(f"{counts[family, check]:15,}" for check in checks))
    kinds = defaultdict(list)
    for each in records:
        if "failure" in each:
            kinds[each["verdict"], kind_of(each["failure"])].append(each)
    for (verdict, kind), cases in sorted(kinds.items()):
        print(f"\n{len(cases)} {verdict}: {kind}")
        for case in cases[:5]:
            print("  python -m property {family} {seed} --check {check}".format(**case))
    verdicts = Counter(each["verdict"] for each in records)
    repeated = verdicts["repeated"] + verdicts["agreed"] - len(agreed)
    print(
        f"\n{len(agreed):,} distinct programs agreed with NumPy, {verdicts['failed']:,} failed, "
        f"{verdicts['refused']:,} were refused, and {repeated:,} repeated an earlier one"
    )
    return verdicts["failed"] > 0


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m property.campaign", description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("count", type=int, help="how many seeds")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--check", choices=CHECKS, help="one for all, instead of a mix")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args(arguments)
    campaign = Campaign(options.log, options.check)
    seeds = range(options.first, options.first + options.count)
    context = multiprocessing.get_context("fork")
    workers = [
        context.Process(target=campaign.run, args=(seeds[k :: options.workers],))
        for k in range(options.workers)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return int(summarise(read(options.log)) or any(worker.exitcode for worker in workers))


if __name__ == "__main__":
    raise SystemExit(main())
