"""Times recall with 1,000 and 10,000 runs stored: `python benchmarks/memory.py SRDD.csv`.

The runs are made up, from the file's requirements with their words shuffled, since only their number and words matter.
"""

import csv
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from cosaving import events
from cosaving.budget.prices import Usage
from cosaving.findings import Report
from cosaving.memory.forecast import forecast
from cosaving.memory.recall import same_task, similar_task
from cosaving.memory.recorder import Recorder
from cosaving.memory.store import Store
from cosaving.run import Run

QUERIES = 200


def add_run(store: Store, number: int, requirement: str) -> None:
    request = events.Request(requirement=requirement, root="/workspace")
    started = events.Started(
        run=f"{number:08x}", request=request, model="model", endpoint="", price=None, existing=False, key=str(number)
    )
    recorder = Recorder(Run(started), store)
    store.append(recorder.run, started)
    usage = Usage(prompt=200, reply=700)
    code = "print('a line of a program')\n" * 80
    recorder.emit(events.Reserved(role="programmer", messages=(), usage=usage))
    recorder.emit(events.Settled(usage=usage, text=code, finish="stop"))
    state = events.State(key="1", changes={"main.py": code}, report=Report(verdict="passed", score=1))
    recorder.emit(events.Moved(move="draft", origin=0, target=1, state=state, before={"main.py": None}))
    recorder.emit(events.Finished(status="passed", best=1))


def milliseconds(look_up: Callable[[int], object]) -> str:
    times = []
    for query in range(QUERIES):
        start = time.perf_counter()
        look_up(query)
        times.append((time.perf_counter() - start) * 1000)
    return f"median {statistics.median(times):.1f} ms, 95th percentile {statistics.quantiles(times, n=20)[-1]:.1f} ms"


def main(file: Path) -> None:
    with file.open(encoding="utf-8-sig", newline="") as lines:
        tasks = [row["Description"] for row in csv.DictReader(lines)]
    shuffler = random.Random(1)
    shuffler.shuffle(tasks)
    asked, known = tasks[:QUERIES], tasks[QUERIES:]
    with tempfile.TemporaryDirectory() as home:
        store = Store(Path(home))
        for first, last in ((0, 1000), (1000, 10_000)):
            with store.transaction():
                for number in range(first, last):
                    words = known[number % len(known)].split()
                    add_run(store, number, " ".join(shuffler.sample(words, len(words))))
            print(f"{last:,} runs")
            print("  the same task:", milliseconds(lambda n: same_task(store, str(n))))
            print("  a similar task:", milliseconds(lambda n: similar_task(store, asked[n], "")))
            requests = [events.Request(requirement=text, root="/workspace") for text in asked]
            print("  the forecast:", milliseconds(lambda n: forecast(store, requests[n], "model", None, False)))  # noqa: B023
            print("  a list of runs:", milliseconds(lambda _: store.runs()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
