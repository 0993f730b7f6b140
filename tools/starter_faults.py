"""Faults that models commonly write, each as a tiny program before and after its repair.

In the programs, A, B and C stand for the program's own names, so that a patch can be taught with one set of names
and tried with another.
"""

import re
from typing import NamedTuple


class Fault(NamedTuple):
    wrong: str
    right: str
    file: str = "main.py"

    def with_names(self, *names: str) -> "Fault":
        def renamed(code: str) -> str:
            return re.sub(r"\b[ABC]\b", lambda letter: names["ABC".index(letter[0])], code) + "\n"

        return Fault(renamed(self.wrong), renamed(self.right), self.file)


def python(setup: str, wrong: str, right: str, needs: str = "") -> Fault:
    return Fault(f"{setup}\nprint({wrong})".lstrip(), "\n".join(filter(None, (needs, setup, f"print({right})"))))


def javascript(setup: str, wrong: str, right: str) -> Fault:
    return Fault(f"{setup}\nconsole.log({wrong});", f"{setup}\nconsole.log({right});", "main.js")


def moved(name: str, old: str, new: str, use: str) -> Fault:
    return Fault(f"from {old} import {name}\nprint({use})", f"from {new} import {name}\nprint({use})")


ABSTRACT_CLASSES = ("Callable", "Hashable", "Iterable", "Iterator", "Mapping", "MutableMapping", "Sequence")
FORGOTTEN_IMPORTS = {
    "collections": ("Counter", "OrderedDict", "defaultdict", "deque", "namedtuple"),
    "dataclasses": ("dataclass",),
    "datetime": ("timedelta",),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "functools": ("lru_cache", "reduce"),
    "itertools": ("combinations", "groupby", "permutations"),
    "math": ("ceil", "factorial", "floor", "gcd", "sqrt"),
    "pathlib": ("Path",),
    "typing": ("Any", "Dict", "List", "Optional", "Tuple"),
}
A_DICT, A_LIST, A_TEXT = 'A = {"x": 1}\nB = "x"', "A = [3, 1]\nB = 1", 'A = "left right"\nB = "left"'
JS_LIST, JS_TEXT = "const A = [3, 1];\nconst B = 1;", 'const A = "left right";\nconst B = "left";'

FAULTS = [
    # Names that were never imported.
    python("", "statistics.mean([1, 2])", "statistics.mean([1, 2])", "import statistics"),
    *(
        python("", name, name, f"from {module} import {name}")
        for module, names in FORGOTTEN_IMPORTS.items()
        for name in names
    ),
    # What Python has removed.
    *(moved(name, "collections", "collections.abc", name) for name in ABSTRACT_CLASSES),
    *(
        python("import collections", f"collections.{name}", f"collections.abc.{name}", "import collections.abc")
        for name in ABSTRACT_CLASSES
    ),
    moved("gcd", "fractions", "math", "gcd(4, 6)"),
    Fault("import fractions\nprint(fractions.gcd(4, 6))", "import fractions\nimport math\nprint(math.gcd(4, 6))"),
    python("import time", "time.clock()", "time.perf_counter()"),
    python("import inspect", "inspect.getargspec(lambda: 0)", "inspect.getfullargspec(lambda: 0)"),
    python("import base64", 'base64.encodestring(b"x")', 'base64.encodebytes(b"x")'),
    python("import base64", 'base64.decodestring(b"eA==")', 'base64.decodebytes(b"eA==")'),
    python("import threading\nA = threading.Thread()", "A.isAlive()", "A.is_alive()"),
    python("import asyncio", "asyncio.Task.all_tasks", "asyncio.all_tasks"),
    python('import xml.etree.ElementTree\nA = xml.etree.ElementTree.Element("x")', "A.getchildren()", "list(A)"),
    # Python 2.
    python("", "xrange(3)", "range(3)"),
    python("", "raw_input", "input"),
    python("", "unicode(3)", "str(3)"),
    python("", "isinstance(3, basestring)", "isinstance(3, str)"),
    python(A_DICT, "A.has_key(B)", "(B in A)"),
    *(python(A_DICT, f"A.iter{view}()", f"A.{view}()") for view in ("items", "keys", "values")),
    python("import sys", "sys.maxint", "sys.maxsize"),
    python("import string", "string.letters", "string.ascii_letters"),
    python("import string", "string.lowercase", "string.ascii_lowercase"),
    python("import string", "string.uppercase", "string.ascii_uppercase"),
    python("import itertools", "itertools.izip([1], [2])", "zip([1], [2])"),
    python("import itertools", "itertools.izip_longest([1], [2])", "itertools.zip_longest([1], [2])"),
    # What Python never had.
    python(A_LIST, "A.push(B)", "A.append(B)"),
    python(A_LIST, "A.length", "len(A)"),
    python(A_TEXT, "A.contains(B)", "(B in A)"),
    python(A_TEXT, "A.startsWith(B)", "A.startswith(B)"),
    python(A_TEXT, "A.endsWith(B)", "A.endswith(B)"),
    python(A_TEXT, "A.trim()", "A.strip()"),
    python(A_TEXT, "A.toLowerCase()", "A.lower()"),
    python(A_TEXT, "A.toUpperCase()", "A.upper()"),
    *(python("import math", f"math.{name}(-2, 1)", f"{name}(-2, 1)") for name in ("max", "min", "round")),
    python("import math", "math.abs(-2)", "abs(-2)"),
    python("import json", 'json.parse("1")', 'json.loads("1")'),
    python("import json", "json.stringify(1)", "json.dumps(1)"),
    python("import os", 'os.exists(".")', 'os.path.exists(".")'),
    python("import datetime", "datetime.now()", "datetime.datetime.now()"),
    python("import datetime", 'datetime.strptime("1", "%d")', 'datetime.datetime.strptime("1", "%d")'),
    python("from datetime import datetime", "datetime.datetime.now()", "datetime.now()"),
    # What JavaScript never had, or has removed.
    javascript(JS_LIST, "A.contains(B)", "A.includes(B)"),
    javascript(JS_LIST, "A.append(B)", "A.push(B)"),
    javascript(JS_LIST, "A.flatten()", "A.flat()"),
    javascript(JS_LIST, "A.length()", "A.length"),
    javascript(JS_TEXT, "A.strip()", "A.trim()"),
    javascript(JS_TEXT, "A.startswith(B)", "A.startsWith(B)"),
    javascript(JS_TEXT, "A.lower()", "A.toLowerCase()"),
    javascript(JS_TEXT, "A.upper()", "A.toUpperCase()"),
]
