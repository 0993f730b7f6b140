import shutil
import venv

import pytest

from cosaving.checks.interpreter import project_python, source_roots
from cosaving.checks.sandbox import sandbox_name

pytestmark = pytest.mark.skipif(not sandbox_name(), reason="needs a sandbox")

GOOD, BAD = "def total(a, b):\n    return b + a\n", "def total(a, b):\n    return a - b\n"
SHOP = {
    "src/shop/__init__.py": "",
    "src/shop/cart.py": "def total(a, b):\n    return a + b\n",
    "tests/test_cart.py": "from shop.cart import total\n\ndef test_total():\n    assert total(2, 1) == 3\n\n"
    "def test_rounding():\n    assert total(0.1, 0.2) == 0.3\n",
}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def note(report):
    return report.outcomes[-1].note


@pytest.mark.parametrize("runner", ["ours", "pytest"])
async def test_only_new_failures_count(check, lay, request, runner):
    if runner == "pytest":
        request.getfixturevalue("with_pytest")
    lay({**SHOP, "pytest.ini": "[pytest]\naddopts = --option-of-a-missing-plugin\n"})
    (finding,) = (await check({"src/shop/cart.py": BAD})).findings
    assert (finding.message, finding.path, finding.line) == ("test_total fails", "tests/test_cart.py", 4)
    assert finding.detail in ("assert total(2, 1) == 3\ngot 1", "assert total(2, 1) == 3\nassert 1 == 3")


@pytest.mark.parametrize(
    ("requirement", "verdict"),
    [
        ("Swap the terms.", "passed"),
        ("Swap the terms, and add a test to test_cart.py.", "passed"),
        ("Make test_rounding pass.", "failed"),
        ("Fix the failing tests.", "failed"),
    ],
)
async def test_an_old_failure_counts_only_if_asked_for(check, lay, requirement, verdict):
    lay(SHOP)
    assert (await check({"src/shop/cart.py": GOOD}, requirement)).verdict == verdict


async def test_unsaved_buffers_are_the_starting_state(check, lay):
    lay({**SHOP, "tests/test_other.py": "def test_true():\n    assert 1\n"})
    report = await check({"src/shop/cart.py": BAD + "\nTAX = 1\n"}, buffers={"src/shop/cart.py": BAD})
    assert (report.verdict, note(report)) == ("passed", "1 pass; 2 failed before too")


async def test_an_editable_install_resolves_to_the_copy(check, lay, root):
    lay({path.replace("src/", "libs/core/"): text for path, text in SHOP.items()})
    venv.create(root / ".venv", symlinks=True)
    next(root.glob(".venv/lib/*/site-packages")).joinpath("shop.pth").write_text(f"{root / 'libs/core'}\n")
    assert project_python(root) == root / ".venv/bin/python"
    assert (await check({"libs/core/shop/cart.py": GOOD})).verdict == "passed"
    assert (await check({"libs/core/shop/cart.py": BAD})).verdict == "failed"


@pytest.mark.parametrize("top", ["lib", "server"])
async def test_other_layouts_resolve_to_the_copy(check, lay, top):
    lay({path.replace("src/", f"{top}/"): text for path, text in SHOP.items()})
    lay({"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["server"]\n'})
    assert (await check({f"{top}/shop/cart.py": GOOD})).verdict == "passed"
    assert (await check({f"{top}/shop/cart.py": BAD})).verdict == "failed"


@pytest.mark.parametrize(
    ("file", "text", "roots"),
    [
        ("pyproject.toml", '[tool.pytest]\r\npythonpath = [\r\n  "./a",  # not c\r\n  "b", ".",\r\n]', ["a", "b"]),
        ("setup.cfg", "[tool:pytest]\npythonpath =\n    a\n    b\ntestpaths = c\n", ["a", "b"]),
        ("pytest.ini", "[pytest]\npythonpath = .. / a/../.. missing\n# pythonpath = a", []),
        ("lib/types.py", "", []),
    ],
)
def test_source_roots_lie_inside_the_project(root, lay, file, text, roots):
    lay({file: text, "a/x.py": "", "b/x.py": "", "c/x.py": ""})
    assert source_roots(root) == roots


async def test_the_nearest_tests_come_first(check, lay):
    far = "from shop.cart import total\n\ndef test_far():\n    assert total(2, 1) == 3\n"
    lay({**SHOP, **{f"tests/test_a{number}.py": far for number in range(9)}})
    assert [each.path for each in (await check({"src/shop/cart.py": BAD})).findings] == ["tests/test_cart.py"]
    assert note(await check({"src/shop/cart.py": GOOD})) == "10 pass; 1 failed before too"


async def test_a_test_that_fails_only_among_the_others_is_not_ours(check, lay):
    lay({"cart.py": GOOD, "test_it.py": "seen = []\ndef test_a(): seen.append(1)\ndef test_b(): assert not seen\n"})
    assert (await check({"cart.py": GOOD + "TAX = 1\n"})).verdict == "passed"


async def test_passing_tests_make_up_for_a_launch_that_needs_settings(check, lay):
    lay({**SHOP, "main.py": "import os\nos.environ['SHOP_URL']\n"})
    assert (await check({"src/shop/cart.py": GOOD})).verdict == "passed"


async def test_unittest_cases(check, lay):
    case = "import unittest\nfrom cart import total\nclass T(unittest.TestCase):\n    def setUp(self): self.a = 2\n"
    lay({"cart.py": GOOD, "tests.py": case + "    def test_it(self): self.assertEqual(total(self.a, 1), 3)\n"})
    assert (await check({"cart.py": BAD})).findings[0].detail.endswith("1 != 3")


async def test_a_suite_that_cannot_start_is_unverified(check, lay):
    lay({**SHOP, "tests/test_cart.py": "import not_installed\n"})
    report = await check({"src/shop/cart.py": BAD})
    assert report.verdict == "unverified" and "not_installed" in note(report)


async def test_a_change_that_breaks_conftest_is_found(check, lay, with_pytest):
    lay({**SHOP, "conftest.py": "from shop.cart import total\ntotal(1, 0)\n"})
    (finding,) = (await check({"src/shop/cart.py": GOOD.replace("b + a", "a / b")})).findings
    assert (finding.code, finding.path, finding.line) == ("ZeroDivisionError", "src/shop/cart.py", 2)


async def test_a_crash_that_was_there_before_is_not_ours(check, lay):
    lay({"main.py": "print(1 / 0)\n"})
    assert (await check({"main.py": "x = 1\nprint(1 / 0)\n"})).verdict == "unverified"
    assert (await check({"main.py": "x = 1\nprint(1 / 0)\n"}, "Fix the ZeroDivisionError.")).verdict == "failed"


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("grep -q new notes.txt", "passed"),
        ("grep -q never notes.txt", "failed"),
        ("no-such-program", "unverified"),
        ("python -m not_installed", "unverified"),
    ],
)
async def test_the_users_own_command(check, lay, command, verdict):
    lay({"notes.txt": "old"})
    assert (await check({"notes.txt": "new"}, test_command=command)).verdict == verdict


@needs("npm")
async def test_npm(check, lay):
    tests = "const test = require('node:test'), assert = require('node:assert'), total = require('./cart');\n"
    tests += "test('old', () => assert.equal(1, 7));\ntest('adds', () => assert.equal(total(2, 1), 3));\n"
    lay({"package.json": '{"scripts": {"test": "node --test"}}', "cart.test.js": tests})
    lay({"cart.js": "module.exports = (a, b) => a + b;"})
    assert (await check({"cart.js": "module.exports = (a, b) => b + a;"})).verdict == "passed"
    (finding,) = (await check({"cart.js": "module.exports = (a, b) => a - b;"})).findings
    assert (finding.message, finding.path, finding.line) == ("adds fails", "cart.test.js", 3)
    assert "1 == 3" in finding.detail and "7" not in finding.detail


@needs("npm")
async def test_a_suites_folder_may_have_any_name(check, lay):
    lay({"it's $HOME/package.json": '{"scripts": {"test": "node a.js"}}', "it's $HOME/a.js": ""})
    assert note(await check({"it's $HOME/a.js": "1;"})) == "`npm test` passes"


@needs("cargo")
async def test_cargo(check, lay):
    code = "pub fn total(a: u8, b: u8) -> u8 { a + b }\n#[test]\nfn adds() { assert_eq!(total(2, 1), 3); }\n"
    lay({"Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": code})
    (finding,) = (await check({"src/lib.rs": code.replace("a + b", "a - b")})).findings
    assert (finding.message, finding.path, finding.line) == ("adds fails", "src/lib.rs", 3)
    assert "left: 1" in finding.detail


@needs("go")
async def test_go(check, lay):
    code = "package cart\n\nfunc Total(a, b int) int { return a + b }\n"
    lay({"go.mod": "module cart\n\ngo 1.18\n", "cart.go": code})
    (finding,) = (await check({"cart.go": code.replace("a + b", "a + c")})).findings
    assert (finding.path, finding.line) == ("cart.go", 3) and "undefined: c" in finding.detail
