import pytest

from cosaving.checks import sandbox
from cosaving.lsp.server import CosavingServer


@pytest.mark.parametrize(
    ("name", "answer", "expected"),
    [
        ("Landlock", "Run it unconfined", False),
        (None, None, False),
        (None, "Only read it", False),
        (None, "Run it unconfined", True),
    ],
)
async def test_code_runs_unconfined_only_with_no_sandbox_and_a_yes(monkeypatch, name, answer, expected):
    class Answering(CosavingServer):
        async def ask(self, question, *answers):
            assert answer in (None, *answers)
            return answer

    monkeypatch.setattr(sandbox, "sandbox_name", lambda: name)
    assert await Answering().may_run_unsandboxed() is expected
