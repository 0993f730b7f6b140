import pytest

from cosaving.memory.lessons import Lessons
from cosaving.review import remarks
from cosaving.review.fixes import free_fixes
from cosaving.review.free import known_faults
from cosaving.review.places import Span
from cosaving.review.remarks import dismiss, finding_at, is_dismissed, restore
from cosaving.review.targets import Target
from cosaving.workspace.snapshot import Workspace
from tests.review.teaching import ROOT, SHOVE, TICKS, edited, lesson, marked, teach
from tests.scripted import fenced

LESSONS = (
    TICKS,
    SHOVE,
    ROOT,
    lesson(
        "AttributeError: module 'datetime' has no attribute 'now'",
        "now",
        find="datetime.now",
        put="datetime.datetime.now",
    ),
    lesson("AttributeError: module 'xml' has no attribute 'dom'", "dom", add_imports=("import xml.dom",)),
    lesson(
        "ImportError: cannot import name 'Heap' from 'collections'",
        "Heap",
        find="Heap",
        put="list",
        drop_imports=("from collections import Heap",),
    ),
    lesson(
        "ModuleNotFoundError: No module named 'Kwargz'",
        "Kwargz",
        find="Kwargz",
        put="json",
        add_imports=("import json",),
        drop_imports=("import Kwargz",),
    ),
    lesson("ModuleNotFoundError: No module named 'textwrap'", "textwrap", drop_imports=("import textwrap",)),
    lesson("TypeError: the JSON object must be str", "JSON", find="json.loads($1)", put="json.load($1)"),
    lesson("TypeError: Math.biggest is not a function", "biggest", ".js", find="Math.biggest", put="Math.max"),
    lesson(
        "AttributeError: module 'time' has no attribute 'mid'",
        "mid",
        find="time.mid",
        put="statistics.mean",
        add_imports=("import statistics",),
    ),
)


@pytest.mark.parametrize(
    ("code", "faults"),
    [
        ("import time\nprint('🧾', time.ticks())\n", ["time.ticks"]),
        ("import time as t\nt.ticks()\n", ["t.ticks"]),
        ("# \udcfc\nimport time\nx = '\udcfc'; time.ticks()\n", ["time.ticks"]),
        ("\ufeffimport time; time.ticks()\n", ["time.ticks"]),
        ("items = []\nitems.shove(1)\n", ["items.shove"]),
        ("def add(items: list[int]):\n    items.shove(1)\n", ["items.shove"]),
        ("import datetime\ndatetime.now()\n", ["datetime.now"]),
        ("import xml\nxml.dom.Node\n", ["xml.dom"]),
        ("from collections import Heap, deque\n", ["Heap"]),
        ("import Kwargz\n", ["Kwargz"]),
        ("print(isqrt(4))\n", ["isqrt"]),
        ("print(unheard_of)\n", []),
        ("import time\n# time.ticks()\nx = 'time.ticks()'\n", []),
        ("def f(time):\n    time.ticks()\n", []),
        ("import time\nif hasattr(time, 'ticks'):\n    time.ticks()\n", []),
        ("import time\ntime.ticks = time.time\ntime.ticks()\n", []),
        ("def add(stack):\n    stack.shove(1)\n", []),
        ("items = []\nitems = object()\nitems.shove(1)\n", []),
        ("from datetime import datetime\ndatetime.now()\n", []),
        ("import xml.dom.minidom\nxml.dom.Node\n", []),
        ("from xml import dom\ndom.Node\n", []),
        ("try:\n    import Kwargz\nexcept ImportError:\n    pass\n", []),
        ("import textwrap\n", []),
        ("import json\njson.loads('1')\n", []),
    ],
)
async def test_known_faults_are_those_that_hold_of_this_code(store, tmp_path, code, faults):
    teach(store, tmp_path, *LESSONS)
    review = await known_faults(store, Workspace(tmp_path, {"app.py": code}), "app.py", code)
    assert marked(review) == [("shortcut", fault) for fault in faults]


async def test_a_lesson_is_not_about_the_projects_own_module_of_that_name(store, tmp_path, reviewed):
    teach(store, tmp_path, *LESSONS)
    assert marked(await reviewed({"Kwargz.py": "", "app.py": "import Kwargz\n"})) == []


@pytest.mark.parametrize(
    ("path", "code", "mended"),
    [
        ("a.py", "import time\r\nx = '🧾'; time.ticks()\r\n", "import time\r\nx = '🧾'; time.perf_counter()\r\n"),
        ("a.py", "import Kwargz\nKwargz.dumps(1)\n", "import json\njson.dumps(1)\n"),
        ("a.js", "// Math.biggest(1)\nMath.biggest(1, 2);\n", "// Math.biggest(1)\nMath.max(1, 2);\n"),
        (
            "a.py",
            '"""Doc."""\ndef f():\n    isqrt(4)\n',
            '"""Doc."""\nfrom math import isqrt\n\n\ndef f():\n    isqrt(4)\n',
        ),
        (
            "a.py",
            '"""\ndef g\n"""\nimport os\nisqrt(4)\n',
            '"""\ndef g\n"""\nfrom math import isqrt\nimport os\nisqrt(4)\n',
        ),
        (
            "a.py",
            "import time\ndef f():\n    time.mid()\n",
            "import statistics\nimport time\ndef f():\n    statistics.mean()\n",
        ),
    ],
)
async def test_a_free_fix_mends_the_fault(store, tmp_path, reviewed, path, code, mended):
    teach(store, tmp_path, *LESSONS)
    (remark,) = (await reviewed({path: code})).remarks
    assert [edited(code, fix.edits) for fix in free_fixes(store, tmp_path, code, remark.finding)] == [mended]


@pytest.mark.parametrize("message", ['Bad argument to "isqrt"', "`shove` ignores the capacity"])
def test_a_fix_is_not_offered_where_its_name_is_merely_mentioned(store, tmp_path, message):
    teach(store, tmp_path, ROOT, SHOVE)
    code = "from gmpy import isqrt\nstack.shove(isqrt('4'))\n"
    assert free_fixes(store, tmp_path, code, finding_at("a.py", Span.on(1, 0, 5), message)) == []


async def test_the_starter_pack_mends_what_it_knows_and_leaves_missing_imports_to_the_linter(store, tmp_path, reviewed):
    code = "from collections import Mapping\nimport time\n\n\ndef f():\n    return math.pi, time.clock()\n"
    opened = await known_faults(store, Workspace(tmp_path, {"a.py": code}), "a.py", code)
    assert marked(opened) == [("shortcut", "Mapping"), ("shortcut", "time.clock")]
    while remarks := (await reviewed({"a.py": code})).remarks:
        code = edited(code, free_fixes(store, tmp_path, code, remarks[0].finding)[0].edits)
    assert all(part in code for part in ("collections.abc import Mapping", "import math", "time.perf_counter()"))


async def test_a_run_teaches_a_fault_that_is_then_found_elsewhere(build, server, reviewed):
    code = "import time\nprint(time.ticks())\n"
    run = await build("Write t.py", fenced("t.py", code), fenced("t.py", code.replace("ticks", "monotonic")))
    calls = len(server.requests)
    review = await reviewed({"other.py": "import time\n\nbegun = time.ticks()\n"})
    assert marked(review) == [("shortcut", "time.ticks")]
    assert (review.remarks[0].run, len(server.requests)) == (run.id, calls)


async def test_a_dismissal_keeps_the_finding_away_and_counts_against_its_shortcut(store, tmp_path, reviewed):
    teach(store, tmp_path, TICKS)
    (remark,) = (await reviewed({"a.py": "import time\ntime.ticks()\n"})).remarks
    for _ in range(2):
        dismiss(store, tmp_path.resolve(), remark)
    again = await reviewed({"a.py": "import time\n\n\ntime.ticks()\nx = time.ticks()\n"})
    assert ([each.span.start.row for each in again.remarks], again.dismissed) == ([4], 1)
    assert Lessons(store).record(remark.shortcut)[:2] == (1, 0)


async def test_restoring_a_files_dismissals_revives_the_shortcut_that_they_retired(store, tmp_path, reviewed, cosaving):
    teach(store, tmp_path, TICKS)
    files = {"a.py": "import time\n" + "".join(f"x{n} = time.ticks()\n" for n in range(8)), "b.py": "nope\n"}
    for remark in (await reviewed(files)).remarks:
        dismiss(store, tmp_path.resolve(), remark)
    restore(store, tmp_path.resolve() / "elsewhere", {"a.py"})
    assert (await reviewed(files)).remarks == []
    assert len(cosaving("review", "a.py", "--free", "--restore", "--json").json["findings"]) == 8
    assert ((await reviewed(files)).dismissed, Lessons(store).record(TICKS.shortcut.id).tries) == (1, 0)


async def test_a_dismissal_of_the_first_release_holds_and_can_be_restored(store, tmp_path, reviewed):
    (remark,) = (await reviewed({"a.py": "nope\n"})).remarks
    store.keep_fact("dismissed", f"{tmp_path.resolve()} {remark.key}", "")
    assert is_dismissed(store, tmp_path.resolve(), remark)
    restore(store, tmp_path.resolve(), {"a.py"})
    assert not is_dismissed(store, tmp_path.resolve(), remark)


async def test_only_the_latest_dismissals_are_kept(store, tmp_path, reviewed, monkeypatch):
    monkeypatch.setattr(remarks, "MOST_DISMISSALS", 2)
    for remark in (await reviewed({"a.py": "one\ntwo\nthree\n"})).remarks:
        dismiss(store, tmp_path.resolve(), remark)
    assert marked(await reviewed({"a.py": "one\ntwo\nthree\n"})) == [("check", "one")]


async def test_a_retired_shortcut_raises_nothing(store, tmp_path, reviewed):
    teach(store, tmp_path, TICKS)
    for _ in range(8):
        Lessons(store).dismiss(TICKS.shortcut.id)
    assert marked(await reviewed({"a.py": "import time\ntime.ticks()\n"})) == []


async def test_a_selection_has_only_its_own_findings(reviewed):
    review = await reviewed({"a.py": "one\ntwo\nthree\n"}, targets=[Target("a.py", frozenset({1}), is_selection=True)])
    assert marked(review) == [("check", "two")]


async def test_what_cannot_be_read_is_said_and_is_not_clean(reviewed):
    review = await reviewed({"a.py": "x\0", ".env": "A=1\n"})
    assert (len(review.gaps), review.status) == (2, "unverified")


async def test_a_flood_of_findings_is_cut_and_said_to_be(reviewed):
    review = await reviewed({"a.py": "nope\n" * 300})
    assert (len(review.remarks), review.gaps) == (200, ["a.py: only the first 200 findings are shown."])
