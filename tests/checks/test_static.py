import pytest

from cosaving.checks.checker import Checker
from cosaving.checks.static import new_static_findings, static_findings
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.symbols import split_lines

CLASS = "class Cart:\n    def add(self, item):\n        return item\n"


def marked(files, finding):
    return split_lines(files[finding.path].removeprefix("\ufeff"))[finding.line - 1][
        finding.column : finding.end_column
    ]


@pytest.mark.parametrize(
    ("files", "check", "text"),
    [
        ({"a.py": '\f\nlabel = "🧾🧾\u2028"; print(totl)\n'}, "names", "totl"),
        ({"a.py": "\ufeffprint(totl)  # \udcfc\r\n"}, "names", "totl"),
        ({"a.py": "x = 1\nreturn x\n"}, "syntax", "return x"),
        ({"a.py": 'x = "🧾"; from b import gone\n', "b.py": "here = 1\n"}, "imports", "gone"),
        ({"a.py": "import b\nb.gone()\n", "b.py": "here = 1\n"}, "names", "b.gone"),
        ({"p/__init__.py": "", "p/a.py": "from .gone import x\n"}, "imports", "gone"),
        ({"a.py": "from b import *\nprint(here, gone)\n", "b.py": "here = 1\n"}, "names", "gone"),
        ({"a.py": "from b import Cart\nCart().empty()\n", "b.py": CLASS}, "names", "Cart().empty"),
        ({"a.py": "from b import Cart\nCart().add(1, 2)\n", "b.py": CLASS}, "names", "2"),
        ({"a.py": "class A:\n    def f(self):\n        return self.gone\n"}, "names", "self.gone"),
        ({"a.py": "def f():\n    # TODO: implement\n    pass\n"}, "placeholders", "f"),
        ({"a.py": "def f():\n    raise NotImplementedError\n"}, "placeholders", "f"),
        ({"a.py": "x = 1\n# ... other helpers as before ...\n"}, "placeholders", "# ... other helpers as before ..."),
        ({"a.js": 'const fs = require("fs"); console.log("🧾", totl);\n'}, "names", "totl"),
        ({"a.js": 'let x = "🧾" + ;\n'}, "syntax", ";"),
        ({"a.js": 'const b = require("./gone");\n'}, "imports", '"./gone"'),
        ({"a.js": 'const { f, g } = require("./b");\n', "b.js": "module.exports = { f() {} };\n"}, "imports", "g"),
        ({"a.mjs": 'import { f, g } from "./b.mjs";\n', "b.mjs": "export function f(g) {}\n"}, "imports", "g"),
        ({"a.js": "function f() {\n  // TODO\n}\n"}, "placeholders", "f"),
        ({"a.html": '<script src="b.js"></script>\r\n🧾<SCRIPT>let x = "<b>🧾</b>" + ;</SCRIPT>'}, "syntax", ";"),
        (
            {"a.html": "<script>let a;</script>\n<script type='module'>\n  import b from 'c'; let b;</script>"},
            "syntax",
            "b",
        ),
        ({"a.rs": "fn f() -> u8 { todo!() }\n"}, "placeholders", "f"),
    ],
)
async def test_finds_a_fault_at_its_exact_place(root, files, check, text):
    found = await static_findings(Workspace(root), files, list(files))
    assert [(each.check, marked(files, each)) for each in found] == [(check, text)]


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.ts", "let x: number = 1;\n", "let x: = ;\n"),
        ("a.go", "package a\nfunc f() {}\n", "package a\nfunc f( {}\n"),
        ("a.rs", "fn f() {}\n", "fn f() { let = ; }\n"),
        ("A.java", "class A { int x = 1; }\n", "class A { int x = 1 }\n"),
        ("a.jsx", "const a = <b>{c}</b>;\n", "const a = <b>{c</b>;\n"),
    ],
)
async def test_syntax_of_other_languages(root, path, good, bad):
    assert await static_findings(Workspace(root), {path: good}, [path]) == []
    assert [each.check for each in await static_findings(Workspace(root), {path: bad}, [path])] == ["syntax"]


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "import not_installed, os\nnot_installed.anything(os.startfile)\n"},
        {"a.py": "try:\n    from b import gone\nexcept ImportError:\n    gone = None\n", "b.py": ""},
        {"a.py": "from tkinter import *\nfrom other import *\nprint(Tk, whatever)\n"},
        {"a.py": "class A:\n    x = None\n    def f(self):\n        return self.x.y, self.z\nclass B(A):\n    z = 1\n"},
        {"a.py": f"{CLASS}cart = Cart()\ncart.owner = 1\nprint(cart.owner)\n"},
        {"a.py": "class A:\n    def log_message(self, *_):\n        pass\n    def f(self): ...\n"},
        {"a.py": "class A:\n    def f(self):\n        # Implement this in a subclass.\n        pass\n"},
        {"a.py": "x = '# ... rest of the code'\n# The rest of the file holds helpers.\n# TODO: be faster\n"},
        {"a.py": "lazy import json\nprint(json, frozendict(), [*row for row in [[1]]])\n"},
        {"a.html": '<script type="importmap">{"imports": {}}</script><script type="text/babel"><b /></script>'},
        {"a.html": "<!-- <script>( --><textarea><script>(</script></textarea><script>with (a) b()</script>"},
        {"a.html": "<script>a = {{ b | tojson }};</script><script>a = <%= b %>;</script><script>a = ${b};</script>"},
        {"a.html": '<script type="module">import a from "a"; await a(`<b>${a}</b>`);</script>'},
        {"a.js": "document.title = sharedWithOtherScripts();\n"},
        {"a.js": 'const { a, b: [c] } = require("fs"); for (const d of c) try { a(d) } catch (e) { a(x => x + e) }\n'},
        {"a.js": 'const { f } = require("./b");\n', "b.js": "exports.f = 1;\n"},
        {"a.js": 'import { f as g } from "./b.js"; await g();\n', "b.js": 'export * from "other";\n'},
    ],
)
async def test_is_silent_about_working_code(root, files):
    assert await static_findings(Workspace(root), files, list(files)) == []


async def test_only_new_findings_count_unless_quoted(root, lay):
    lay({"a.py": "print(old)\n"})
    changes = {"a.py": "print(new)\nprint(old, old)\n"}
    assert [each.message for each in await new_static_findings(Workspace(root), changes, "")] == [
        "Undefined name `new`"
    ]
    assert len(await new_static_findings(Workspace(root), changes, "Fix: Undefined name `old`")) == 2


@pytest.mark.parametrize("top", ["src", "lib", "app/core"])
async def test_an_unchanged_file_that_imports_what_was_removed(root, lay, top):
    lay({f"{top}/p/__init__.py": "", f"{top}/p/a.py": "def f(): return 1\n", "b.py": "from p.a import f\n"})
    lay({"pytest.ini": "[pytest]\npythonpath = app/core missing"})
    found = await new_static_findings(Workspace(root), {f"{top}/p/a.py": "def g(): return 1\n"}, "")
    assert [(each.path, each.check) for each in found] == [("b.py", "imports")]


async def test_a_page_that_ends_inside_its_script(root):
    found = await new_static_findings(Workspace(root), {"a.html": "<p>\n<script>\nfunction f() {\n  g("}, "")
    assert [(each.path, each.check, each.line) for each in found] == [("a.html", "syntax", 4)]


async def test_reads_unsaved_buffers_and_leaves_the_disk_alone(root, lay):
    lay({"a.py": "", "b.py": "old = 1\n"})
    workspace = Workspace(root, {"a.py": "from b import old, new\n", "b.py": "new = 1\n"})
    assert [each.message for each in await static_findings(workspace, {}, ["a.py"])] == [
        "Module `b` has no member `old`"
    ]
    assert {path.name: path.read_text() for path in root.iterdir()} == {"a.py": "", "b.py": "old = 1\n"}


async def test_tidy_formats_only_new_files_that_parse(root, lay):
    lay({"old.py": "x=0\n", "ruff.toml": "[format]\nquote-style = 'single'\n"})
    changes = {"old.py": "x=1\n", "new.py": 'x="a"', "broken.py": "x=(", "gone.py": None, "notes.txt": "x=1"}
    async with Checker(Workspace(root), "") as checker:
        assert await checker.tidy(changes) == {**changes, "new.py": "x = 'a'\n"}
