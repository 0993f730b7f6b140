"""Runs the fault simulation, and shows that it catches a planted fault of each kind.

From the repository's root: python -m benchmarks.faults [--runs 10000] [--seed 0] [--planted]
For kills and a full disk, see tests/faults/crashes.py.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tests.faults.planted import FAULTS
from tests.faults.simulation import Tally, simulate


def _simulate(runs: int, seed: int, **options: Any) -> Tally:
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(simulate(Path(folder), runs, seed, **options))


def _show_progress(tally: Tally) -> None:
    print(f"\r{tally.seen['runs']:,} runs, {len(tally.breaches)} breaches", end="", file=sys.stderr)


def _misses_planted(runs: int, seed: int) -> bool:
    missed = False
    for kind, fault in FAULTS.items():
        with fault:
            tally = _simulate(runs, seed, python_share=0, until=kind)
        caught = kind in dict(tally.breaches)
        print(f"{kind}: {'caught within' if caught else 'MISSED in'} {tally.seen['runs']} runs", flush=True)
        missed |= not caught
    return missed


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--planted", action="store_true", help="plant each fault in turn, and stop once it is caught")
    given = parser.parse_args()
    if given.planted:
        return _misses_planted(given.runs, given.seed)
    tally = _simulate(given.runs, given.seed, progress=_show_progress)
    print("", *(f"{number:>7,}  {name}" for name, number in sorted(tally.seen.items())), sep="\n")
    print(f"{len(tally.breaches)} breaches, {time.process_time():.0f} s of CPU in this process")
    print(*(f"{kind}: {where}" for kind, where in tally.breaches), sep="\n")
    return bool(tally.breaches)


if __name__ == "__main__":
    sys.exit(main())
