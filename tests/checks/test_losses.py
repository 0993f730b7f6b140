import pytest

from cosaving.checks.losses import find_losses
from cosaving.workspace.snapshot import Workspace

ROW = "def _row(x):\n    return str(x)\n"
CSV = "def to_csv(x):\n    return _row(x)\n"
JOB = "class Job:\n    def __init__(self):\n        self.n = 1\n    def run(self):\n        return 1\n"
CODE = "LIMIT = 5\n" + ROW + CSV + JOB
TEST = "def test_run():\n    job = Job()\n    assert job.run() == 1\n    assert job.n == 1\n"
OTHER = "def test_other():\n    assert to_csv(1) == '1'\n"
JS = 'describe("a", () => {\n  it("adds", () => {\n    expect(add(1)).toBe(1);\n  });\n});\n'


@pytest.fixture
def losses(tmp_path):
    def losses(before, after, requirement="Make it faster."):
        findings = find_losses(Workspace(tmp_path, before), after, requirement)
        assert all(finding.check == "losses" for finding in findings)
        return [(finding.code, finding.message.partition(" would")[0]) for finding in findings]

    return losses


def test_a_snippet_sent_for_the_whole_file(losses):
    assert losses({"a.py": CODE}, {"a.py": ROW + CSV}) == [("dropped", "LIMIT, Job")]
    assert losses({"a.py": CODE}, {"a.py": CODE.partition("    def run")[0]}) == [("dropped", "Job.run")]
    assert losses({"a.py": JOB}, {"a.py": None}) == [("dropped", "Job")]
    assert losses({"a.md": "line\n" * 20}, {"a.md": "new\n"}) == [("dropped", "most of the file")]


@pytest.mark.parametrize(
    "requirement",
    [
        "Remove `to_csv`.",
        "Drop CSV support",
        "Delete the to_csv function from a.py",
        "to_csv is no longer needed.",
        "Use json instead of to_csv()",
        "Rewrite a.py",
        "Remove all unused functions.",
    ],
)
def test_a_removal_that_was_asked_for_takes_its_helpers_along(losses, requirement):
    assert losses({"a.py": CODE}, {"a.py": "LIMIT = 5\n" + JOB}, requirement) == []


@pytest.mark.parametrize(
    "requirement",
    [
        "Speed up to_csv.",
        "Do not remove to_csv.",
        "Remove the print from to_csv.",
        "Replace the regex in `to_csv` with a loop.",
        "Remove trailing spaces from a.py",
        "Remove the log line, and keep to_csv.",
    ],
)
def test_a_removal_of_something_else(losses, requirement):
    assert losses({"a.py": CODE}, {"a.py": CODE.replace(CSV, "")}, requirement) == [("dropped", "to_csv")]


def test_moves_renames_and_tidying(losses):
    before = {"a.py": CODE}
    assert losses(before, {"a.py": CODE.replace(JOB, ""), "b.py": JOB}) == []
    assert losses(before, {"a.py": None, "b.py": CODE}) == []
    assert losses(before, {"a.py": CODE.replace("Job", "Task")}, "Rename Job to Task") == []
    assert losses(before, {"a.py": CODE.replace("_row", "_line")}) == []
    assert losses(before, {"a.py": CODE.replace(ROW, "").replace("_row", "str")}) == []
    dataclass = CODE.replace("    def __init__(self):\n        self.n = 1", "    n: int = 1")
    assert losses(before, {"a.py": dataclass}, "Convert Job to a dataclass") == []
    assert losses(before, {"a.py": CODE.replace("to_csv", "export")}) == [("dropped", "to_csv")]


def test_new_files_and_files_that_do_not_parse_lose_nothing(losses):
    assert losses({}, {"a.py": CODE}) == losses({"a.py": CODE}, {"a.py": "def (:\n" + CODE}) == []


@pytest.mark.parametrize(
    ("test", "code"),
    [
        ("", "test-deleted"),
        ("".join(f"# {line}\n" for line in TEST.splitlines()), "test-deleted"),
        (TEST.replace("test_run", "_test_run"), "test-deleted"),
        ("@pytest.mark.skip\n" + TEST, "test-skipped"),
        (TEST.replace("    job =", "    pytest.skip()\n    job ="), "test-skipped"),
        (TEST.replace("    assert job.n == 1\n", ""), "test-weakened"),
        (TEST.replace("    assert job.n", "    # assert job.n"), "test-weakened"),
        (TEST.replace("job.n == 1", "True"), "test-weakened"),
        (TEST.replace("n == 1", "n == 1 or True"), "test-weakened"),
        (TEST.replace("n == 1", "n is not None"), "test-weakened"),
        (TEST.replace("    job =", "    return\n    job ="), "test-weakened"),
    ],
)
def test_tests_that_are_deleted_skipped_or_weakened(losses, test, code):
    before, after = {"tests/test_a.py": TEST + OTHER}, {"tests/test_a.py": test + OTHER}
    assert losses(before, after, "Make the tests pass without changing the tests.") == [(code, "test_run")]
    assert losses(before, after, "Remove Job.run and update the tests.") == []


def test_tests_that_grow_move_or_follow_the_code(losses):
    before = {"test_a.py": TEST + OTHER}
    assert losses(before, {"test_a.py": TEST + "    assert job\n" + OTHER}) == []
    assert losses(before, {"test_a.py": TEST.replace("== 1", "== 2") + OTHER}) == []
    assert losses(before, {"test_a.py": TEST.replace("test_run", "test_runs") + OTHER}) == []
    assert losses(before, {"test_a.py": TEST, "test_b.py": OTHER}) == []
    assert losses(before, {"test_a.py": TEST}, "Remove to_csv") == []


def test_a_whole_file_of_tests_skipped(losses):
    after = {"test_a.py": "pytestmark = pytest.mark.skip\n" + TEST}
    assert losses({"test_a.py": TEST}, after) == [("test-skipped", "its tests")]


@pytest.mark.parametrize(
    ("path", "before", "old", "new", "code"),
    [
        ("a.test.js", JS, "it(", "it.skip(", "test-skipped"),
        ("a.test.js", JS, "describe(", "describe.skip(", "test-skipped"),
        ("a.test.js", JS, "toBe(1)", "toBeDefined()", "test-weakened"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) {\n\tt.Fatal(1)\n}\n", "t.Fatal", "t.Log", "test-weakened"),
        ("a.rs", "#[test]\nfn a() {\n    assert!(f());\n}\n", "#[test]", "#[test]\n#[ignore]", "test-skipped"),
    ],
)
def test_other_languages(losses, path, before, old, new, code):
    assert [found for found, _ in losses({path: before}, {path: before.replace(old, new)})] == [code]
