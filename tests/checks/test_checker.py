import asyncio
import shutil

import psutil
import pytest

from cosaving.checks import checker as module
from cosaving.checks import examples, launch
from cosaving.checks.checker import Checker
from cosaving.checks.sandbox import Limits, sandbox_name
from cosaving.workspace.snapshot import Workspace

pytestmark = pytest.mark.skipif(not sandbox_name(), reason="needs a sandbox")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

DOUBLE = "Put it in solution.py.\nassert f(0) == 0\nassert f(1) == 2\nassert math.isclose(f(2), 4)"
SERVER = "import http.server as h, sys\nh.HTTPServer(('', int(sys.argv[1])), h.BaseHTTPRequestHandler).serve_forever()"


def note(report, check="launch"):
    return next(outcome.note for outcome in report.outcomes if outcome.check == check)


async def test_a_state_that_gets_further_scores_higher(root):
    states = ["def f(x:", "1 / 0", *(f"def f(x): return {value}" for value in ("0", "2 * x * x", "2 * x"))]
    async with Checker(Workspace(root), DOUBLE) as checker:
        reports = [await checker.check({"solution.py": state}) for state in states]
    assert [report.score for report in reports] == sorted({report.score for report in reports})
    assert [report.verdict for report in reports] == ["failed"] * 4 + ["passed"]
    assert (reports[0].score, reports[-1].score) == (0, 1)
    assert [each.detail for each in reports[3].findings] == ["assert math.isclose(f(2), 4)\ngot 8"]


async def test_a_right_function_in_a_faulty_script_beats_a_wrong_one(check):
    faulty = await check({"solution.py": "def f(x): return 2 * x\nif __name__ == '__main__': 1 / 0"}, DOUBLE)
    wrong = await check({"solution.py": "def f(x): return -1"}, DOUBLE)
    assert faulty.verdict == "failed" and faulty.score > wrong.score


async def test_a_disk_that_cannot_be_written_leaves_the_code_unverified(root, monkeypatch):
    async with Checker(Workspace(root), "") as checker:
        monkeypatch.setattr("tempfile.tempdir", str(root / "missing"))
        assert (await checker.check({"main.py": "print(1)"})).verdict == "unverified"


async def test_a_crash_is_placed_at_the_deepest_frame_of_the_project(check):
    files = {"main.py": "import shop\nshop.load()\n", "shop.py": "import json\ndef load():\n    json.loads(object())\n"}
    (finding,) = (await check(files)).findings
    assert (finding.code, finding.path, finding.line, finding.detail) == (
        "TypeError",
        "shop.py",
        3,
        "json.loads(object())",
    )


async def test_the_same_fault_reads_the_same(check):
    files = {"main.py": "raise ValueError(f'{object()} in {__file__}')"}
    assert [each.message for each in (await check(files)).findings] == ["ValueError: <object object> in main.py"]


@pytest.mark.parametrize(
    ("path", "code", "seen"),
    [
        ("main.py", "name = input()", "waits for input"),
        ("main.py", "while True:\n    try: input()\n    except BaseException: pass", "waits for input"),
        ("main.py", "import sys\nprint(int(sys.stdin.readline()))", "waits for input"),
        ("main.py", "import sys\n_, a, b, c = sys.argv", "needs arguments"),
        ("main.py", "import sys\nsys.exit('usage: main.py FILE')", "exits with a message when given no arguments"),
        ("main.py", SERVER, "serves a port"),
        ("main.py", "import time\nwhile True: time.sleep(60)", "keeps running"),
        ("main.py", "while True: print('y' * 999)", "keeps printing"),
        pytest.param("main.js", "require('fs').readFileSync(0)", "waits for input", marks=needs_node),
        pytest.param("main.mjs", "for await (const x of process.stdin) x;", "waits for input", marks=needs_node),
        pytest.param("main.js", "require('fs').readFileSync(process.argv[3])", "needs arguments", marks=needs_node),
        pytest.param("main.js", "require('http').createServer().listen(0)", "serves a port", marks=needs_node),
    ],
)
async def test_a_program_that_would_run_on_is_not_broken(check, path, code, seen):
    report = await check({path: code}, f"Run it as `python {path} PORT`." if code == SERVER else "")
    assert (report.verdict, note(report)) == ("passed", seen)


async def test_a_window_is_recognised_without_a_display(check):
    pytest.importorskip("tkinter")
    report = await check({"main.py": "import tkinter\ntkinter.Tk().mainloop()"})
    assert (report.verdict, note(report)) == ("passed", "opens a window")


async def test_a_looping_program_and_its_child_are_ended(check, monkeypatch):
    monkeypatch.setattr(launch, "_LAUNCH", Limits(seconds=0.5))
    before = psutil.Process().children(recursive=True)
    report = await check({"main.py": "import subprocess\nsubprocess.Popen(['sleep', '600'])\nwhile True: pass"})
    assert (report.verdict, note(report)) == ("passed", "keeps running")
    assert psutil.Process().children(recursive=True) == before


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"main.py": "import not_installed.part"}, "needs the package not_installed"),
        ({"main.py": "def later():\n    import not_installed\n"}, "needs the package not_installed"),
        ({"main.py": "import os\nos.environ['SHOP_URL']"}, "needs the variable 'SHOP_URL'"),
        ({"main.py": "open('sales.csv')"}, "needs the file sales.csv"),
        ({"main.py": "open('/usr/made-up', 'w')"}, "the sandbox denies"),
        ({"README.md": "Words."}, "no program to launch"),
        ({"main.rb": "puts 1"}, "nothing here runs main.rb"),
        ({"main.py": "print(1)", "app.ts": "let x = 1;"}, "nothing here runs app.ts"),
        pytest.param({"main.js": "require('not-installed')"}, "needs the package not-installed", marks=needs_node),
    ],
)
async def test_what_could_not_be_run_is_unverified(check, files, reason):
    report = await check(files)
    assert (report.verdict, report.findings) == ("unverified", ())
    assert any(reason in outcome.note for outcome in report.outcomes if outcome.status == "skipped")


@pytest.mark.parametrize(
    ("files", "requirement", "code"),
    [
        ({"main.py": "import utils"}, "", "ModuleNotFoundError"),
        ({"main.py": "open('ship.png')"}, "", "FileNotFoundError"),
        ({"main.py": "open('todo.json')"}, "It keeps its data in todo.json.", "FileNotFoundError"),
        ({"main.py": "def f(x): return 2 * x"}, DOUBLE, "missing-file"),
        ({"solution.py": "def g(x): return 2 * x"}, DOUBLE, "NameError"),
        ({"solution.py": "def f(x): return 2 * x\nprint(f(int(input())))"}, DOUBLE, "EOFError"),
        ({"main.py": "print(1)", "unused.py": "[][0]"}, "", "IndexError"),
        pytest.param({"main.js": "\nnull.x;"}, "", "TypeError", marks=needs_node),
    ],
)
async def test_faults_at_run_time(check, files, requirement, code):
    (finding,) = (await check(files, requirement)).findings
    assert finding.code == code


async def test_an_example_that_hangs_is_placed(check, monkeypatch):
    monkeypatch.setattr(examples, "_EXAMPLE_SECONDS", 0.2)
    (finding,) = (await check({"solution.py": "def f(x):\n    while True: pass"}, DOUBLE)).findings
    assert (finding.code, finding.line) == ("Timeout", 2)


async def test_doctests_as_people_type_them(check):
    text = '>>> x = f("a")\n>>> x\n["a", "a"]\nNothing else is allowed:\n'
    text += ">>> f(1)\nTraceback (most recent call last):\nTypeError: no"
    assert (await check({"a.py": "def f(x): return [x + ''] * 2"}, text)).verdict == "passed"
    (finding,) = (await check({"a.py": "def f(x): return [x + '']"}, text)).findings
    assert finding.detail.endswith("got ['a']")


@needs_node
@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.js", "function f(x) { return x + 1 }"),
        ("a.js", "exports.f = x => x + 1"),
        ("a.mjs", "export const f = x => x + 1"),
    ],
)
async def test_assertions_in_javascript(check, path, code):
    report = await check({path: code}, "console.assert(f(1) === 2);\nAnd `assert.strictEqual(f(2), 4)`.")
    assert note(report, "examples") == "1 of 2 pass"
    assert [each.detail for each in report.findings] == ["assert.strictEqual(f(2), 4)\ngot 3"]


async def test_a_transcript_shares_its_files_and_rounds_do_not(root):
    text = "$ cat start.txt\nab\n$ python main.py x\nab x\n$ python main.py y\nab xy\n"
    code = "import sys\nopen('log', 'a').write(''.join(sys.argv[1:]) or '!')\nprint(open('log').read())"
    good = code.replace("print(", "if sys.argv[1:]: print(open('start.txt').read().strip(), ")
    async with Checker(Workspace(root), text) as checker:
        assert [(await checker.check({"main.py": good})).verdict for _ in range(2)] == ["passed"] * 2
        assert (await checker.check({"main.py": code})).findings[0].detail == "expected ab x\ngot x"


async def test_output_that_varies_is_not_held_against_the_program(check):
    report = await check({"main.py": "import os\nprint(os.urandom(9).hex())"}, "$ python main.py 9\n0a1b")
    assert (report.findings, note(report, "examples")) == ((), "its output varies")


async def test_secrets_reach_neither_the_program_nor_a_finding(check, lay, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-4711")
    lay({".env.staging": "SHOP_TOKEN=made-up-marker-0815\n", "leaked.txt": "made-up-marker-0815"})
    test = "import glob, os\ndef test_all():\n"
    test += "    seen = [open(each).read() for each in glob.glob('.env*') + ['leaked.txt']]\n"
    test += "    assert [os.environ.get('OPENAI_API_KEY'), *seen] == []\n"
    for options in ({}, {"test_command": "python -c 'import test_a; test_a.test_all()' ; env; cat leaked.txt; false"}):
        report = await check({"test_a.py": test}, **options)
        assert report.verdict == "failed" and "made-up" not in report.model_dump_json()
    assert (await check({"test_a.py": test})).findings[0].detail.endswith("got [None, '[secret]']")


async def test_without_a_sandbox_code_runs_only_by_consent(check, monkeypatch):
    monkeypatch.setattr(module, "sandbox_name", lambda: None)
    assert (await check({"main.py": "1 / 0"})).verdict == "unverified"
    assert (await check({"main.py": "print(x)"})).verdict == "failed"
    assert (await check({"main.py": "1 / 0"}, unsandboxed=True)).verdict == "failed"


async def test_cancelling_at_any_moment_leaves_no_process_and_no_copy(root, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = psutil.Process().children(recursive=True)
    for seconds in (0, 0.002, 0.01, 0.03, 0.06, 0.1, 0.2):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(seconds), Checker(Workspace(root), "") as checker:
                await checker.check({"main.py": "while True: pass"})
        assert psutil.Process().children(recursive=True) == before
        assert list(tmp_path.iterdir()) == [root]


async def test_each_written_python_test_has_its_own_result(root):
    tests = "from a import f\ndef test_one(): assert f(1) == 1\ndef test_two(): assert f(2) == 3\n"
    tests += "def test_none(): f(None)\n"
    async with Checker(Workspace(root), "") as checker:
        results = await checker.run_tests({"a.py": "def f(x): return +x", "accept.py": tests}, "accept.py")
        unloadable = await checker.run_tests({"a.py": "", "accept.py": tests}, "accept.py")
    assert results["test_one"] is None and results["test_two"].detail == "def test_two(): assert f(2) == 3\ngot 2"
    assert (results["test_none"].code, results["test_none"].path) == ("TypeError", "a.py")
    assert unloadable["accept.py"].code == "ImportError"


@needs_node
async def test_each_written_node_test_has_its_own_result(root):
    tests = "const test = require('node:test'), assert = require('node:assert'), f = require('./a');\n"
    tests += "test('one', () => assert.equal(f(1), 1));\ntest('two', () => assert.deepStrictEqual(f([2]), 3));\n"
    async with Checker(Workspace(root), "") as checker:
        results = await checker.run_tests({"a.js": "module.exports = x => x", "a.test.js": tests}, "a.test.js")
        unloadable = await checker.run_tests({"a.js": "null.x", "a.test.js": tests}, "a.test.js")
    assert results["one"] is None and results["two"].line == 3 and results["two"].detail.endswith("got [ 2 ]")
    assert unloadable["a.test.js"].code == "TypeError"


@pytest.mark.parametrize(
    ("path", "code", "seen"),
    [
        ("main.py", "import curses\ncurses.wrapper(print)", "takes over the terminal"),
        ("main.py", "import sys\nif len(sys.argv) != 6:\n    raise ValueError('five fields')", "needs arguments"),
        ("main.mjs", 'import fs from "node:fs";\nconsole.log(`<p>${fs.readFileSync(0)}</p>`);', "waits for input"),
    ],
)
async def test_a_program_that_needs_its_user_is_not_broken(check, path, code, seen):
    report = await check({path: code})
    assert (report.verdict, note(report)) == ("passed", seen)


async def test_an_assertion_after_a_sentence_is_an_example(check):
    report = await check({"slug.py": "def slug(text):\n    return text"}, "Write slug.py. assert slug('A') == 'a'")
    assert [finding.check for finding in report.findings] == ["examples"]
