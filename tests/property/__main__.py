"""Runs seeds, each in a process of its own, and prints those that fail, shrunk."""

import argparse

from property.checks import CHECKS, FAMILIES
from property.isolation import failure_of
from property.shrink import shrunk


def main():
    parser = argparse.ArgumentParser(prog="python -m property", description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1)
    parser.add_argument("--check", choices=CHECKS, default="passes")
    parser.add_argument("--whole", action="store_true", help="do not shrink")
    options = parser.parse_args()
    check = CHECKS[options.check]
    failed = 0
    for seed in range(options.first, options.first + options.count):
        program = FAMILIES[options.family](seed)
        if failure := failure_of(check, program):
            failed += 1
            if not options.whole:
                program, failure = shrunk(check, program, failure)
            print(f"# Seed {seed}\n{program}\n{failure}", flush=True)
    print(f"{failed} of {options.count} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    raise SystemExit(main())
