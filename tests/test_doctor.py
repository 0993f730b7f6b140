import pytest

from cosaving.checks.sandbox import sandbox_name
from cosaving.doctor import examine


@pytest.mark.skipif(not sandbox_name(), reason="the interpreter is tried in the sandbox")
async def test_it_shows_period_limits_and_a_broken_interpreter(home, server, tmp_path):
    async def parts():
        return {part.name: part for part in await examine(home, tmp_path, base_url=server.url, daily_tokens=5000)}

    sound = await parts()
    assert "5,000 tokens a day" in sound["limits"].text
    assert (sound["model"].state, sound["interpreter"].state, server.requests) == ("ok", "ok", [])
    python = tmp_path / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    (tmp_path / ".venv/pyvenv.cfg").write_text("home = /gone\n")
    python.write_text("#!/bin/sh\nexit 1\n")
    python.chmod(0o755)
    assert (await parts())["interpreter"].state == "problem"
