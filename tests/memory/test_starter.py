from cosaving.checks.checker import Checker
from cosaving.memory.lessons import Lessons
from cosaving.memory.packs import starter_pack
from cosaving.workspace.snapshot import Workspace
from tools.starter_faults import FAULTS


async def test_each_entry_mends_a_program_that_fails_without_it(store, tmp_path):
    lessons, shown = Lessons(store), set()
    async with Checker(Workspace(tmp_path), "Write a program.") as checker:
        for fault in FAULTS:
            wrong, _, file = fault.with_names("stock", "wanted", "rest")
            (finding,) = (await checker.check({file: wrong})).findings
            for shortcut in lessons.for_finding(finding, tmp_path, "any"):
                mended = shortcut.patch.apply(wrong, finding)
                if mended and (await checker.check({file: mended})).verdict == "passed":
                    shown.add(shortcut.id)
    assert shown == {entry.shortcut.id for entry in starter_pack()[1].shortcuts}
    assert len(shown) == len(FAULTS)


async def test_a_new_user_has_a_forecast(build):
    forecast = (await build("Write a to-do list for the terminal.", "")).started.forecast
    assert forecast.runs == 0
    assert 0 < forecast.low.tokens <= forecast.likely.tokens <= forecast.high.tokens
