import pytest

from cosaving.workspace.symbols import parse, split_lines, symbols

PYTHON = '''LIMIT = 1
class Job(base.Task[T], metaclass=Meta):
    @property
    def run(self,
            now):
        """Runs."""
        def local(): pass
        return 1
try:
    def fast(): pass
except ImportError:
    pass
'''


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", PYTHON, [("LIMIT", 0, 1), ("Job", 1, 8), ("Job.run", 2, 8), ("fast", 9, 10)]),
        (
            "a.js",
            "const x = require('x');\nA.prototype.go = function () {\n};\n(function () {\n  function inner() {}\n})();",
            [("A.go", 1, 3), ("inner", 4, 5)],
        ),
        (
            "a.ts",
            "/** Doc. */\nexport class A {\n  @log()\n  go(): void {}\n}\nexport const f = () => 1;\n",
            [("A", 1, 5), ("A.go", 2, 4), ("f", 5, 6)],
        ),
        (
            "a.go",
            "package a\nconst (\n\tA = 1\n\tB = 2\n)\nfunc (t *T[K]) Go() {\n}\n",
            [("A", 2, 3), ("B", 3, 4), ("T.Go", 5, 7)],
        ),
        (
            "a.rs",
            "#[derive(Debug)]\nstruct S;\nimpl fmt::Display for S {\n    fn fmt(&self) {}\n}\n",
            [("S", 0, 2), ("impl Display for S", 2, 5), ("S.fmt", 3, 4)],
        ),
        (
            "A.java",
            "class A {\n  int x = 1;\n  @Override\n  void go() {}\n}\n",
            [("A", 0, 5), ("A.x", 1, 2), ("A.go", 2, 4)],
        ),
        ("a.md", "# One\ntext\n## Two\n", [("One", 0, 2), ("Two", 2, 3)]),
        ("a.c", "x;\n" * 40, [("lines 1-30", 0, 30), ("lines 31-40", 30, 40)]),
        ("a.txt", "", []),
    ],
)
def test_names_and_lines(path, text, expected):
    assert [(symbol.name, symbol.start, symbol.end) for symbol in symbols(path, text)] == expected


def test_signature_docstring_and_bases():
    _, job, run, _ = symbols("a.py", PYTHON)
    assert (job.bases, run.body, run.doc, run.depth) == (("Task",), 5, range(5, 6), 1)


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_bom_and_stray_bytes_change_nothing(line_end):
    saved = "\ufeff" + PYTHON.replace("Runs", "R\udcfcns").replace("\n", line_end)
    assert symbols("a.py", saved) == symbols("a.py", PYTHON)


def test_lines_split_only_where_editors_do():
    assert split_lines("a\fb\u2028c\r\nd\re\n\nf") == ["a\fb\u2028c\r\n", "d\r", "e\n", "\n", "f"]


def test_deep_nesting_and_unknown_languages():
    assert symbols("a.js", "{" * 5000 + "}" * 5000 + "\nfunction f() {}")[0].name == "f"
    assert parse("a.txt", "text") is None
