import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import COMMAND


@pytest.mark.real_model
@pytest.mark.timeout(900)
def test_the_first_command_builds_a_program_with_the_embedded_model(tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8").replace("\\\n", "")
    arguments = shlex.split(re.search(r"^uv run .*?cosaving (build .*)", readme, re.MULTILINE)[1])
    subprocess.run([*COMMAND, *arguments], cwd=tmp_path, check=True)
    printed = subprocess.check_output([sys.executable, "demo/main.py"], cwd=tmp_path, text=True)
    assert printed.split() == [str(n * n) for n in range(1, 11)]
