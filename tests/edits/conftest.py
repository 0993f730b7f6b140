import itertools

import pytest

from cosaving.edits.reading import UnusableReply, read_reply
from cosaving.workspace.snapshot import Workspace, encode


@pytest.fixture
def read(tmp_path):
    """Reads a reply against files on disk. Unless `seen` is given, the model was shown them whole."""
    numbers = itertools.count()

    def read(reply, files=None, *, requirement="", seen=None, base=None, finished=True):
        root = tmp_path / f"ws{next(numbers)}"
        root.mkdir()
        for path, text in (files or {}).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(encode(text))
        workspace = Workspace(root)
        if seen is None:
            shown = "\n".join(f"{path}\n{text}" for path, text in {**(files or {}), **(base or {})}.items())
            seen = encode(workspace.redact(shown)).decode(errors="replace")
        return read_reply(reply, workspace, base or {}, requirement=requirement, seen=seen, finished=finished)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*args, **options):
        with pytest.raises(UnusableReply) as caught:
            read(*args, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def edit(read):
    """The text of one file after one block."""

    def edit(text, block, path="a.py", **options):
        return read(f"{path}\n```\n{block}\n```\n", {path: text}, **options).get(path, text)

    return edit
