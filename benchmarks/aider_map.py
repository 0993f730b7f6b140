"""Serves Aider's repo map to retrieval.py, under an interpreter that has aider-chat 0.86.2.

Each line in is [root, requirement, tokens]; each line out is the map. Aider gets the hints that it takes from a chat
message, and sizes its map with the same count of tokens as we do.
"""

import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from aider.coders import Coder
from aider.io import InputOutput
from aider.repomap import RepoMap

spec = spec_from_file_location("tokens", Path(__file__).parents[1] / "server/cosaving/budget/tokens.py")
tokens = module_from_spec(spec)
spec.loader.exec_module(tokens)


def repo_map(root: str, requirement: str, size: int) -> str:
    files = subprocess.run(
        ["git", "ls-files"], cwd=root, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    coder = SimpleNamespace(get_all_relative_files=lambda: files)
    identifiers = Coder.get_ident_mentions(coder, requirement)
    named = Coder.get_file_mentions(coder, requirement, ignore_current=True)
    named |= Coder.get_ident_filename_matches(coder, identifiers)
    mapper = RepoMap(size, root, SimpleNamespace(token_count=tokens.estimate), InputOutput(yes=True, pretty=False))
    return mapper.get_repo_map([], [str(Path(root, file)) for file in files], named, identifiers) or ""


if __name__ == "__main__":
    RepoMap.TAGS_CACHE_DIR = "../aider-cache"  # Beside the scratch clone, so that it is no part of the workspace.
    for line in sys.stdin:
        with redirect_stdout(sys.stderr):
            text = repo_map(*json.loads(line))
        print(json.dumps(text), flush=True)
