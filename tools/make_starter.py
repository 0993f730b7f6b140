"""Makes the starter pack: `python -m tools.make_starter [HOME ...]`.

Each fault goes through a real run, in which a scripted model drafts the faulty program and then its repair. The pack
is what the product learned from those runs. Each HOME is a store of real runs, whose costs replace the pack's.
"""

import asyncio
import sys
import tempfile
from contextlib import aclosing
from pathlib import Path

from cosaving.engine import Engine
from cosaving.events import Request
from cosaving.memory.lessons import Lessons
from cosaving.memory.packs import STARTER_FILE, Cost, Pack, read_pack
from cosaving.memory.store import Store
from cosaving.models.endpoint import Endpoint
from cosaving.settings import Settings
from cosaving.shortcuts.mining import Shortcut
from tests.scripted import ScriptedServer, fenced
from tools.starter_faults import FAULTS, Fault


async def learn(fault: Fault) -> list[Shortcut]:
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as root,
        ScriptedServer(fenced(fault.file, fault.wrong), fenced(fault.file, fault.right)) as server,
    ):
        store = Store(Path(home))
        lessons = Lessons(store)
        for known in lessons.search(Path(root), most=-1):
            lessons.forget(known.id)
        async with aclosing(Endpoint("scripted", server.url, None)) as model:
            run = await Engine(store, model, Settings()).build(Request(requirement=f"Write {fault.file}.", root=root))
        patches = [shortcut for shortcut in lessons.of_run(run.id, Path(root)) if shortcut.patch]
    if not patches:
        sys.exit(f"No patch was learned from:\n{fault.wrong}\n{[state.report.findings for state in run.states]}")
    return patches


def costs(homes: list[str]) -> tuple[Cost, ...]:
    query = (
        "SELECT policy, scope != '' AS existing, asked, prompt, tokens, round(seconds) AS seconds FROM runs WHERE calls"
    )
    return tuple(Cost(**row) for home in homes for row in Store(Path(home)).execute(query))


async def main(homes: list[str]) -> None:
    learned = {s.id: s for fault in FAULTS for s in await learn(fault.with_names("first", "second", "third"))}
    Pack.of(learned.values()).but(costs=costs(homes) or read_pack(STARTER_FILE).costs).write(STARTER_FILE)
    print(f"{len(learned)} patches from {len(FAULTS)} runs")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
