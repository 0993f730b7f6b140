"""Replays the free checks over recorded ChatDev runs. No model is called, and recorded code runs only in the sandbox.

    python benchmarks/replay_checks.py FOLDER [--verbose]

A state is "broken" if the recording says that it crashed on launch, and "working" if it launched or waited for input.
A working state may still hold a fault that its launch did not reach, so read the flagged ones with --verbose.
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cosaving.checks.checker import Checker
from cosaving.checks.sandbox import sandbox_name
from cosaving.findings import Report
from cosaving.workspace.snapshot import Workspace

LABELS = {"bug": "broken", "ok": "working", "needs_stdin": "working"}


@dataclass
class State:
    run: str
    label: str
    after_call: int
    report: Report
    seconds: float


async def replay(run: dict[str, Any]) -> list[State]:
    """Each distinct state of one run, checked as a build from nothing."""
    states, seen = [], []
    with tempfile.TemporaryDirectory() as empty:
        workspace = Workspace(Path(empty))
        async with Checker(workspace, run["task"] or "") as checker:
            for state in run["states"]:
                if state["checks"] and state["files"] not in seen:
                    seen.append(state["files"])
                    files = {path: text for path, text in state["files"].items() if path and workspace.may_show(path)}
                    start = time.perf_counter()
                    report = await checker.check(files)
                    label = LABELS.get(state["checks"]["run"], "other")
                    states.append(State(run["name"], label, state["after_call"], report, time.perf_counter() - start))
    return states


def tokens(calls: list[dict[str, Any]]) -> int:
    return sum((call["prompt_tokens"] or 0) + (call["completion_tokens"] or 0) for call in calls)


def summarise(states: list[State], runs: list[dict[str, Any]]) -> None:
    broken, working = ([state for state in states if state.label == label] for label in ("broken", "working"))
    found = [state for state in broken if state.report.findings]
    print(f"broken states found: {len(found)} of {len(broken)}")
    print(f"  missed, by verdict: {dict(Counter(state.report.verdict for state in broken if state not in found))}")
    flagged = [state for state in working if state.report.findings]
    print(f"working states flagged: {len(flagged)} of {len(working)}")
    for check, count in Counter(c for state in flagged for c in {f.check for f in state.report.findings}).most_common():
        print(f"  by {check}: {count}")
    print(f"working states left unverified: {sum(state.report.verdict == 'unverified' for state in working)}")

    total = sum(tokens(run["calls"]) for run in runs)
    for verdicts in (("passed",), ("passed", "unverified")):
        stops = {state.run: state.after_call for state in reversed(states) if state.report.verdict in verdicts}
        after = sum(tokens(run["calls"][stops[run["name"]] + 1 :]) for run in runs if run["name"] in stops)
        print(
            f"tokens after the first state that is {' or '.join(verdicts)}: {after:,} of {total:,}"
            f" ({after / total:.0%}; {len(stops)} of {len(runs)} runs have one)"
        )
    seconds = sorted(state.seconds for state in states)
    print(f"seconds a check: median {statistics.median(seconds):.2f}, longest {seconds[-1]:.2f}")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds one JSON file for each run")
    parser.add_argument("--verbose", action="store_true", help="list each state on which we and the recording differ")
    options = parser.parse_args()
    runs = [json.loads(file.read_text("utf-8")) for file in sorted(options.folder.glob("*.json"))]
    if not runs or not sandbox_name():
        sys.exit("This machine has no sandbox." if runs else f"There are no recorded runs in {options.folder}.")
    states = [state for run in runs for state in await replay(run)]
    for state in states if options.verbose else ():
        if state.report.verdict != ("failed" if state.label == "broken" else "passed"):
            notes = [outcome.note for outcome in state.report.outcomes if outcome.note]
            print(state.run, state.after_call, state.label, state.report.verdict, notes)
            for finding in state.report.findings:
                print(f"    {finding.check} {finding.code} {finding}")
    summarise(states, runs)


if __name__ == "__main__":
    asyncio.run(main())
