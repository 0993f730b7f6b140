import pytest

JOBS = """\
import os
from time import sleep

from .errors import Late

LIMIT = 5


class Job(Base):
    kind = "job"

    def run(self):
        return 1

    @property
    def name(self):
        return self._name

    @name.setter
    def name(self, value):
        self._name = value


def start(job):
    return job.run()


if __name__ == "__main__":
    start(Job())
"""
STOP = "    def stop(self):\n        return 0\n"


def after(anchor, new):
    assert JOBS.count(anchor) == 1
    return JOBS.replace(anchor, anchor + new)


@pytest.mark.parametrize(
    "block",
    [
        "@@ Job.run\n    def run(self):\n        return 2",
        "@@ Job.run\ndef run(self):\n    return 2",
        "@@ Job.run\ndef run(self):\n        return 2",
        "@@ Job.run\n     def run(self):\n         return 2",
        "@@ Job.run\ndef run(self):\n\treturn 2",
        "@@ run\ndef run(self):\n    return 2",
        "@@ Job\ndef run(self):\n    return 2",
        "@@ Job\n@@ run\ndef run(self):\n    return 2",
        "@@\ndef run(self):\n    return 2",
        "@@ Job.run\n+    def run(self):\n+        return 2",
        "@@ Job.run\n+ def run(self):\n+     return 2",
        "@@ Job\nclass Job:\n    ...\n    def run(self):\n        return 2\n    ...",
        "@@ Job.run\nclass Job(Base):\n    # ... existing code ...\n    def run(self):\n        return 2",
        "@@ Job\nclass Job(Base):\n    def run(self):\n        return 2\n    @property\n    def name(self): ...",
        "@@ Job\nclass Job(Base):\n    def run(self):\n        return 2\n    @property\n"
        "    def name(self):\n        ...",
        "class Job(Base):\n    def run(self):\n        return 2",
        "...\nclass Job(Base):\n    ...\n\n    def run(self):\n        return 2\n...",
        "    def run(self):\n        return 2",
    ],
)
def test_ways_to_replace_a_method(edit, block):
    assert edit(JOBS, block) == JOBS.replace("return 1", "return 2")


@pytest.mark.parametrize("header", ["@@ Job.stop\n", "@@ Job\n", "@@ stop\n", "@@ Job.stop (new)\n", "@@\n", ""])
def test_a_new_method_goes_into_its_class(edit, header):
    assert edit(JOBS, header + "def stop(self):\n    return 0") == after("= value\n", "\n" + STOP)


def test_a_new_method_follows_its_neighbour(edit):
    expected = after("return 1\n", "\n" + STOP)
    assert edit(JOBS, "@@ Job.run\n" + STOP) == expected
    assert edit(JOBS, "@@ Job.run\n    def run(self):\n        return 1\n\n" + STOP) == expected


def test_new_things_at_the_top_level(edit):
    assert edit(JOBS, "@@ halt\ndef halt():\n    pass") == after("job.run()\n", "\n\ndef halt():\n    pass\n")
    assert edit(JOBS, "@@ PAUSE\nPAUSE = 1") == after("LIMIT = 5\n", "PAUSE = 1\n")
    assert edit(JOBS, "@@ LIMIT\nLIMIT = 6") == JOBS.replace("= 5", "= 6")
    assert edit(JOBS, "@@ Job.tries\ntries = 3") == after('"job"\n', "    tries = 3\n")
    assert edit(JOBS, "@@ FIRST\nFIRST = Job()") == after("= value\n", "\n\nFIRST = Job()\n")


def test_imports_constants_and_helpers_sent_with_a_definition(edit):
    block = """@@ start
import os
import json
from time import monotonic, sleep
import numpy
PAUSE = 1
def _wait():
    sleep(PAUSE)
def start(job):
    _wait()"""
    assert edit(JOBS, block) == (
        JOBS.replace(
            "import os\nfrom time import sleep\n",
            "import json\nimport os\nfrom time import sleep, monotonic\nimport numpy\n",
        )
        .replace("= 5\n", "= 5\nPAUSE = 1\n")
        .replace(
            "def start(job):\n    return job.run()", "def _wait():\n    sleep(PAUSE)\n\n\ndef start(job):\n    _wait()"
        )
    )


def test_first_imports_go_below_the_head_of_the_file(edit):
    head = '#!/usr/bin/env python\n"""Doc."""\n\n'
    for seen in (None, "N = 1"):
        assert edit(head + "N = 1\n", "@@\n+import os", seen=seen) == head + "import os\n\nN = 1\n"


def test_a_new_function_comes_before_the_table_that_uses_it(edit):
    text = 'def a():\n    pass\n\n\nTABLE = {\n    "a": a,\n}\n\n\ndef z():\n    pass\n'
    changed = edit(text, '@@ b\ndef b():\n    pass\n@@ TABLE\n     "a": a,\n+    "b": b,')
    assert changed == text.replace("TABLE", "def b():\n    pass\n\n\nTABLE").replace("a,\n", 'a,\n    "b": b,\n')


def test_lines_without_context_extend_a_constructor_or_a_table(edit):
    text = '__all__ = [\n    "A",\n]\n\n\nclass A:\n    def __init__(self):\n        if x:\n            go()\n'
    changed = edit(text, '@@ __all__\n+"b",\n@@ A.__init__\n+        self.n = 0')
    assert changed == text.replace("]", '    "b",\n]') + "        self.n = 0\n"


def test_what_stands_beside_a_class_stays_outside_it(edit):
    changed = edit(JOBS, "@@ Job\nPAUSE = 1\nclass Job(Base):\n    def run(self):\n        return 1")
    assert changed == after("LIMIT = 5\n", "PAUSE = 1\n")
    assert edit(JOBS, "@@ halt\n def halt():\n     pass") == after("job.run()\n", "\n\ndef halt():\n    pass\n")


def test_a_rename_that_was_asked_for(edit):
    changed = edit(JOBS, "@@ Job.run\ndef go(self):\n    return 1", requirement="Rename Job.run to go.")
    assert changed == JOBS.replace("def run", "def go")


def test_a_method_that_was_asked_to_go_does_not_come_back(edit):
    text = "class A:\n    def f(self):\n        pass\n\n    def g(self):\n        pass\n"
    block = "@@ A\nclass A:\n    def f(self):\n        pass"
    assert edit(text, block, requirement="Convert A to something faster.") == text
    assert edit(text, block, requirement="Remove A.g.") == text.partition("\n    def g")[0]


def test_decorators(edit):
    setter = "@@ Job.name\n@name.setter\ndef name(self, value):\n    self._name = str(value)"
    assert edit(JOBS, setter) == JOBS.replace("= value", "= str(value)")
    assert edit(JOBS, "@@ Job.name\ndef name(self):\n    return 7") == JOBS.replace("return self._name", "return 7")
    cached = "@cache\ndef f():\n    return 1\n"
    assert edit(cached, "@@ f\ndef f():\n    return 1") == "def f():\n    return 1\n"


@pytest.mark.parametrize("block", ["@@ start\nDELETE", "@@ -start", "@@ start\n-def start(job):\n-    ..."])
def test_removing_a_symbol(edit, block):
    assert edit(JOBS, block, seen="") == JOBS.replace("def start(job):\n    return job.run()\n\n\n", "")


def test_a_string_keeps_its_value(edit):
    changed = edit(JOBS, '@@ Job.run\ndef run(self):\n    return """\n- a\n+ b\n"""')
    assert changed == JOBS.replace("return 1", 'return """\n- a\n+ b\n"""')


@pytest.mark.parametrize(
    "block",
    [
        "@@ Job.run\n        return 2",
        "@@ Job.run\nx = 2",
        "@@ Job.run\ndef run(self:",
        "@@ Job.run",
        "@@ Job\n+        self.n = 1",
        "@@ Job\n+        n = 1",
        "@@\n+    n = 1",
        "@@ start.inner\ndef inner():\n    pass",
        "@@ inner\n    def inner():\n        pass",
        "@@ Task.run\ndef run(self):\n    return 2",
        "@@ start\ndef start(job):\n    ...\n    return 2",
        "@@ start\ndef start(job):\n    # ... existing code ...\n    return 2",
        "@@ start\ndef start(job, more):\n    ...",
    ],
)
def test_ambiguous_hunks(refusal, block):
    refusal(f"a.py\n```\n{block}\n```", {"a.py": JOBS})


def test_a_method_that_two_classes_have(refusal):
    text = "class A:\n    def f(self):\n        pass\n\n\nclass B:\n    def f(self):\n        pass\n"
    for header in ("@@ f\n", ""):
        assert "class" in refusal(f"a.py\n```\n{header}def f(self):\n    return 1\n```", {"a.py": text})


OTHERS = {
    "a.js": (
        'import { a } from "x";\n\nexport class A {\n  one() {\n    return 1;\n  }\n}\n',
        '@@ A.one\nimport { b } from "x";\n@@ A.one\none() {\n  return 2;\n}\n@@ A.two\nasync two() {\n  go();\n}',
        'import { a, b } from "x";\n\nexport class A {\n  one() {\n    return 2;\n  }\n\n'
        "  async two() {\n    go();\n  }\n}\n",
    ),
    "b.js": (
        "function a() {\n  return 1;\n}\n\nmodule.exports = { a };\n",
        "@@ b\nconst fs = require('fs');\nfunction b() {\n  return 2;\n}\nmodule.exports = { a, b };",
        "const fs = require('fs');\n\nfunction a() {\n  return 1;\n}\n\nfunction b() {\n"
        "  return 2;\n}\n\nmodule.exports = { a, b };\n",
    ),
    "c.js": (
        "export function a() {\n  return 1;\n}\nconst o = {\n  f() {\n    go();\n  },\n  g: 1\n};\n",
        "@@ a\nfunction a() {\n  return 2;\n}\n@@ o.f\nf() {\n  stop();\n}",
        "export function a() {\n  return 2;\n}\nconst o = {\n  f() {\n    stop();\n  },\n  g: 1\n};\n",
    ),
    "a.ts": (
        "class A {\n  n = 1;\n\n  get x(): number {\n    return 1;\n  }\n}\n",
        "@@ A\nimport b from './b';\nset x(v: number) {\n  b(v);\n}",
        "import b from './b';\n\nclass A {\n  n = 1;\n\n  get x(): number {\n    return 1;\n  }\n\n"
        "  set x(v: number) {\n    b(v);\n  }\n}\n",
    ),
    "a.go": (
        'package a\n\nimport (\n\t"os"\n)\n\ntype T struct{}\n\nfunc (t T) A() int {\n\treturn 1\n'
        "}\n\nfunc main() {\n}\n",
        '@@ T.B\nimport "fmt"\nfunc (t *T) B() {\n    fmt.Println()\n}\n@@ T.A\nfunc (t T) A() int {\n\treturn 2\n}',
        'package a\n\nimport (\n\t"os"\n\t"fmt"\n)\n\ntype T struct{}\n\nfunc (t T) A() int {\n\treturn 2\n}\n\n'
        "func (t *T) B() {\n\tfmt.Println()\n}\n\nfunc main() {\n}\n",
    ),
    "a.rs": (
        "struct T;\n\nimpl T {\n    pub fn a(&self) -> i32 {\n        1\n    }\n}\n",
        "@@ T::a\npub fn a(&self) -> i32 {\n    2\n}\n@@ T.new\nuse std::fmt;\nfn new() -> T {\n    T\n}",
        "use std::fmt;\n\nstruct T;\n\nimpl T {\n    pub fn a(&self) -> i32 {\n        2\n    }\n\n"
        "    fn new() -> T {\n        T\n    }\n}\n",
    ),
    "A.java": (
        "package p;\n\nclass A {\n    A() {\n    }\n\n    int f() {\n        return 1;\n    }\n\n"
        "    int f(int n) {\n        return n;\n    }\n}\n",
        "@@ A.f\nimport java.util.List;\nint f(int n) {\n    return 2;\n}\n@@ A.A\nA() {\n    f();\n}",
        "package p;\n\nimport java.util.List;\n\nclass A {\n    A() {\n        f();\n    }\n\n"
        "    int f() {\n        return 1;\n    }\n\n"
        "    int f(int n) {\n        return 2;\n    }\n}\n",
    ),
}


@pytest.mark.parametrize("path", OTHERS)
def test_other_languages(edit, path):
    before, block, expected = OTHERS[path]
    assert edit(before, block, path) == expected


@pytest.mark.parametrize(
    ("path", "old", "sent", "joined"),
    [
        ("a.py", "import os, sys", "import os", "import os, sys"),
        ("a.js", 'import A from "a";', 'import A, { b } from "a";', 'import A from "a";\nimport { b } from "a";'),
        ("a.js", 'import A, { b } from "a";', 'import { b } from "a";', 'import A, { b } from "a";'),
        ("a.js", 'const fs = require("fs");', 'const fs = require("node:fs");', 'const fs = require("fs");'),
        ("a.rs", "use a::B;", "use a::{B, C};", "use a::{B, C};"),
        ("a.rs", "use a::{B, C};", "use a::B;\nuse d::{self};", "use a::{B, C};\nuse d::{self};"),
    ],
)
def test_a_name_is_not_imported_twice(edit, path, old, sent, joined):
    assert edit(f"{old}\n", f"@@\n{sent}", path) == f"{joined}\n"


def test_an_entry_of_a_table_is_no_statement_of_the_file(refusal):
    refusal('a.py\n```\n@@ __all__\n+"b",\n```', {"a.py": '__all__ = ["a"]\n'})


def test_the_head_and_the_docstring_of_a_class_that_is_sent_in_part(edit):
    head = 'class Job(Other):\n    """Runs."""\n'
    changed = edit(JOBS, f"@@ Job\n{head}    def run(self):\n        return 1")
    assert changed == JOBS.replace("class Job(Base):\n", head)
