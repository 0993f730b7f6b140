"""Keeps keys and passwords out of prompts, logs and shortcuts."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

MASK = "[secret]"
_SECRET_FILE = re.compile(
    r"\.env(\..*)?|.*\.(env|pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)|id_(rsa|dsa|ecdsa|ed25519)"
    r"|\.(envrc|netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)|\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini))?",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 8


def is_secret_file(path: str) -> bool:
    return _SECRET_FILE.fullmatch(PurePosixPath(path).name) is not None


class Redactor:
    """Masks the given values, and those of this process's secret variables."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        inherited = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
        self._values = sorted({v for v in (*values, *inherited) if len(v) >= _SHORTEST_SECRET}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return text
