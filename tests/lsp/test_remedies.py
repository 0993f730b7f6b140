import ast
import re
from pathlib import Path

import pytest

import cosaving
from cosaving.lsp.remedies import for_extension, for_plain_client
from cosaving.settings import Settings

FLAGS = "|".join(name.replace("_", "-") for name in Settings.model_fields)
OF_A_TERMINAL = re.compile(rf"[ (]--({FLAGS})(?![\w-])|`cosaving |[ (]OPENAI_API_KEY")


def engine_sentences():
    package = Path(cosaving.__file__).parent
    for file in package.rglob("*.py"):
        if file.relative_to(package).parts[0] not in ("cli", "bench", "lsp"):
            yield from sentences(ast.parse(file.read_text("utf-8")))


def sentences(node):
    if isinstance(node, ast.JoinedStr | ast.Constant):
        parts = getattr(node, "values", [node])
        text = "".join(str(part.value) if isinstance(part, ast.Constant) else "X" for part in parts)
        yield from [text] * bool(re.search(r"\b[a-z]+ [a-z]+ [a-z]+\b", text))
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from sentences(child)


def test_no_remedy_of_the_engine_sends_the_extensions_user_to_a_terminal():
    remedies = list(filter(OF_A_TERMINAL.search, engine_sentences()))
    assert len(remedies) > 10
    assert list(filter(OF_A_TERMINAL.search, map(for_extension, remedies))) == []


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Give it (--price IN,OUT, or the price setting).", "Give it (the cosaving.price setting, as IN,OUT)."),
        ("Give one with --model-file.", "Give one with the cosaving.modelFile setting."),
        ("max_cost is not valid: no.", "The cosaving.maxCost setting is not valid: no."),
        (
            "The daily limit has $0.01 left.",
            "The daily limit has $0.01 left. Raise it in the cosaving.dailyCost setting.",
        ),
        ("node --test a.js fails, and --model-x too", "node --test a.js fails, and --model-x too"),
    ],
)
def test_the_extension_names_its_settings(said, shown):
    assert for_extension(said) == shown


def test_another_editor_names_the_users_file():
    assert for_plain_client("Name one with --base-url.") == "Name one with base_url in config.toml."
