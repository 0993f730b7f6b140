"""An endpoint's URL, as people paste it from a provider's page."""

import os
from urllib.parse import parse_qsl, urlencode, urlsplit

from cosaving.errors import UsageError

OPENAI_URL = "https://api.openai.com/v1"
_BILLED_TO = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Address:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not (is_valid and url.strip().isprintable()):
            raise UsageError("The base URL is not valid. Give one such as http://localhost:11434/v1.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self.base = f"{parts.scheme}://{parts.netloc}{path}"
        self.query = dict(parse_qsl(parts.query))
        self._host = parts.hostname or ""
        # Azure's older routes need their version, also when a run is resumed. Other parameters may be keys.
        version = urlencode({name: value for name, value in self.query.items() if name == "api-version"})
        self.shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}{version and f'?{version}'}"

    @property
    def is_loopback(self) -> bool:
        return self._host in ("localhost", "127.0.0.1", "::1", "0.0.0.0")

    def headers(self, key: str) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {key}", "Accept": "application/json", "User-Agent": "cosaving"}
        if "api-version" in self.query:
            headers["api-key"] = key
        if self._host == "api.anthropic.com":  # Its list of models is not part of its compatible API.
            headers |= {"x-api-key": key, "anthropic-version": "2023-06-01"}
        if self.base == OPENAI_URL:
            headers |= {name: os.environ[source] for name, source in _BILLED_TO.items() if os.environ.get(source)}
        return headers


def without_credentials(url: str) -> str:
    return Address(url).shown
