"""Keeps keys and passwords out of prompts, logs and shortcuts."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

MASK = "[secret]"

_TEMPLATE = re.compile(r"(?=(.*\.)?(env|envrc|secrets?|credentials)\.).*\.(example|sample|template|tmpl|dist)(\.\w+)?")
_SECRET_FILE = re.compile(
    r"\.env([._-].*)?|.*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfvars\.json|tfstate|tfstate\.backup)"
    r"|id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]*)?|_netrc|\.?kubeconfig|\.dev\.vars"
    r"|\.(envrc|flaskenv|netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|s3cfg|dockercfg|vault[_-]?(pass|token)\w*)"
    r"|\.?(credentials|secrets?)((\.\w+)?\.(json|ya?ml|toml|ini|txt|properties))?"
    r"|(client[_-]secret|service[_-]?account).*\.json|.*(api[_-]?key|password|[_-]token)\.txt"
)
_SECRET_FOLDERS = frozenset((".ssh", ".aws", ".gnupg", ".kube", ".secrets"))
_DATA_FILE = re.compile(r"[^.]+(\.(txt|json|ya?ml|toml|ini))?")

_SECRET_NAME = re.compile(r"key(?!board|map|ring)|token(?!iz)|secret|passw|passphrase|credential|_(pass|pwd|pat|auth)$")
_ABOUT_A_SECRET = re.compile(r"[_.-](dir|path|file|name|type|algorithm|url|uri|header|length|limit|ttl)$|max\w*tokens$")
_PLAIN_NAME = re.compile(
    r"(?<![a-z])(host|hostname|port|name|user|username|env|environment|mode|level|dir|path|file|folder|home|module"
    r"|app|region|zone|tz|model|version|lang|locale|db|database|engine|driver|backend|type|format|timeout|tokens"
    r"|title|domain|url|uri|registry|email|algorithm|provider)$"
)
_PLAIN_VALUE = re.compile(
    r"true|false|none|null|localhost|password|postgres|secret|example|admin|testing|default|change[_-]?(me|this|it)"
    r"|(your|replace|insert)[_ -][a-z_ -]*|[x*.]+|<.*>|\$\{.*\}|\$[a-z_]+|\d+\.\d[\d.]*"
)
_ORDINARY_WORD = re.compile(r"[A-Z]?[a-z]{1,13}|\d{1,9}|\d{1,3}(\.\d{1,3}){3}(:\d+)?|\w+://[\w.:-]+/?")
_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]++)(["'])?[ \t]*+[=:](?!//)[ \t]*+"""
    r"""(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|([^\s{\[](?(2)[^\s,}]*+|[^\r\n]*+)))"""
)
_LOOSE_WORD = re.compile(
    r"^[ \t]*+(?![A-Z\d_]++=|[a-z_.]++=)([\w+/.-]{8,}+=*)[ \t\r]*$|\bpassword[ \t]+(\S+)", re.MULTILINE
)
_OPAQUE = re.compile(  # Long, with letters and digits, and no name such as OAUTH2_CLIENT_SECRET.
    r"(?<![\w+])(?=[A-Za-z+_]*+\d)(?=[\d+_]*+[A-Za-z])(?!(?:[A-Za-z\d]{1,14}+_)++[A-Za-z]{0,14}+\d{0,4}+\b)[\w+]{16,}",
    re.ASCII,
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,200}+:([^\s/@\"'`]{1,200}+)@")
_SHORTEST_SECRET = 6

# Each starts with a literal and is possessive, which keeps a search quick and linear.
_KEY_SHAPES = [
    re.compile(rf"({prefix}(?<![\w-]{prefix}){rest})", re.ASCII)
    for prefix, rest in (
        ("A[KS]IA", r"[A-Z0-9]{16}\b"),
        ("AIza", r"[\w-]{35}"),
        ("gh[pousr]_", r"\w{30,}+"),
        ("github_pat_", r"\w{30,}+"),
        ("glpat-", r"[\w-]{20,}+"),
        ("sk-", r"(?=[a-z_-]*+[A-Z\d])[\w-]{20,}+"),
        ("[rs]k_(?:live|test)_", r"[A-Za-z0-9]{16,}+"),
        ("xox[abeprs]-", r"[\w-]{10,}+"),
        ("hf_", r"[A-Za-z0-9]{30,}+"),
        ("gsk_", r"[A-Za-z0-9]{30,}+"),
        ("npm_", r"[A-Za-z0-9]{36,}+"),
        ("pypi-AgE", r"[\w-]{40,}+"),
        (r"SG\.", r"[\w-]{20,}+\.[\w-]{30,}+"),
        ("eyJ", r"[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]++"),
    )
]
_ASSIGNED = re.compile(r"""(?i:key|token|secret|password)["']?[ \t]*+(?::=|[=:])[ \t]*+["']([^\s"']{16,500}+)["']""")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).)*+)(-----END)?", re.DOTALL)


def is_secret_file(path: str) -> bool:
    *folders, name = path.replace("\\", "/").lower().split("/")
    if not _SECRET_FOLDERS.isdisjoint(folders):
        return True
    is_mounted = folders[-1:] == ["secrets"] and _DATA_FILE.fullmatch(name)
    return bool(is_mounted or _SECRET_FILE.fullmatch(name)) and not is_template(name)


def is_template(name: str) -> bool:
    """A file such as .env.example, which is ordinary, though people do leave real values in it."""
    return _TEMPLATE.fullmatch(name.lower()) is not None


def is_secret_name(name: str) -> bool:
    """Whether a variable or setting is named like a secret."""
    name = name.lower()
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def secret_values(text: str, *, template: bool = False) -> Iterator[str]:
    """What is worth hiding in a .env or key file: all but plainly ordinary settings."""
    for match in _SETTING.finditer(text):
        name, bare = match[1], match[5]
        value = re.split(r"\s#", bare)[0].rstrip(" \t,") if bare else match[3] or match[4] or ""
        if template and not is_secret_name(name):
            continue
        if template:
            yield from _OPAQUE.findall(value)
        elif is_secret_name(name):
            yield from _spellings(value)
            if 0 < len(value) < _SHORTEST_SECRET and value.lower() not in ("true", "false", "0", "1"):
                yield f"{name}={value}"  # Too short to mask everywhere.
        elif not _PLAIN_NAME.search(name.lower()) and not _ORDINARY_WORD.fullmatch(value):
            yield from _spellings(value)
    if not template:
        yield from _OPAQUE.findall(text)
        for loose in (*map("".join, _LOOSE_WORD.findall(text)), *_URL_PASSWORD.findall(text)):
            yield from _spellings(loose)


def _spellings(value: str) -> list[str]:
    """A value as it may be printed: line by line, and with its escapes resolved or added."""
    lines = [line.strip() for line in re.split(r"\\n|[\r\n]", value) if not line.startswith("-----")]
    forms = [form for line in lines for form in (line, re.sub(r"\\(.)", r"\1", line), repr(line)[1:-1])]
    return [form for form in forms if not _PLAIN_VALUE.fullmatch(form.lower())]


def _inherited() -> Iterator[str]:
    for name, value in os.environ.items():
        is_path = len(value) < 200 and value.count(os.sep) > 1 and Path(value).is_absolute() and "." in value
        if is_secret_name(name) and not is_path:
            yield from _spellings(value)
        for password in _URL_PASSWORD.findall(value):
            yield from _spellings(password)


class Redactor:
    """Masks the given values, those of this process's secret variables, and whatever is shaped like a key.

    Line ends are kept, so that line numbers hold.
    """

    def __init__(self, values: Iterable[str] = ()) -> None:
        lines = (line for value in (*values, *_inherited()) for line in value.splitlines())
        self._values = {line for line in lines if len(line) >= _SHORTEST_SECRET and line not in MASK}

    def __call__(self, text: str) -> str:
        parts, done = [], 0
        for start, end in sorted(self._spans(text)):
            if start >= done:
                parts += [text[done:start], MASK]
            done = max(done, end)
        return "".join(parts) + text[done:]

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for value in self._values:
            start = text.find(value)
            while start >= 0:
                yield start, start + len(value)
                start = text.find(value, start + len(value))
        for shape in _KEY_SHAPES:
            yield from (match.span() for match in shape.finditer(text))
        yield from (match.span(1) for match in _ASSIGNED.finditer(text) if _OPAQUE.search(match[1]))
        for match in _URL_PASSWORD.finditer(text):
            if re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^${}<>]{8,}", match[1]):
                yield match.span(1)
        for block in _PRIVATE_KEY.finditer(text):
            # Code that merely mentions the markers has no long run of base 64 between them.
            is_whole_key = block[2] and re.search(r"[A-Za-z0-9+/]{40}", block[1])
            material = re.compile(r"(?<!\\)[A-Za-z0-9+/=]{2,}" if is_whole_key else r"[A-Za-z0-9+/=]{40,}")
            yield from (match.span() for match in material.finditer(text, *block.span(1)))
