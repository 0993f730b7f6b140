"""The processes that a program has started."""

import os
import sys
from contextlib import suppress

import psutil


def descendants() -> list[psutil.Process]:
    return list(psutil.Process().children(recursive=True))


def memory_of(family: list[psutil.Process]) -> int:
    total = 0
    for process in family:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def end_all(mark: str) -> None:
    """`mark` is a variable that holds our process id. Outside Linux, only it tells that an orphan is ours."""
    while family := [process for process in descendants() + _marked(mark) if _is_alive(process)]:
        for process in family:
            with suppress(psutil.Error):
                process.kill()
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            while True:
                os.wait()


def _marked(mark: str) -> list[psutil.Process]:
    if sys.platform == "linux":
        return []
    return [
        each for each in psutil.process_iter(["environ"]) if (each.info["environ"] or {}).get(mark) == str(os.getpid())
    ]


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    return False
