"""The engine words its remedies for a terminal. An editor has settings and commands in their place."""

import re

from pydantic.alias_generators import to_camel

from cosaving.settings import Settings

_NAMES = "|".join(name.replace("_", "[-_]") for name in Settings.model_fields)
# Only after these words, since a flag elsewhere may be one of the user's own test command.
_FLAG = re.compile(
    rf"(?:(?<=with )|(?<=give )|(?<=and )|(?<=\())--({_NAMES})(?![\w-])( [A-Z,]+\b)?(?:,? or the \w+ setting)?"
)
_INVALID = re.compile(rf"^({_NAMES})[\w.]*(?= is not valid)")
_CHOOSE = '"Co-Saving: Choose a Model"'
_IN_THE_EXTENSION = {
    r"(?:Run `cosaving download`|Set OPENAI_API_KEY).*": f"Run {_CHOOSE}.",
    r"\(OPENAI_API_KEY\)": f"in {_CHOOSE}",
    r"`cosaving build`": '"Co-Saving: Build from Requirement"',
    r"`cosaving resume[^`]*`": '"Co-Saving: Resume the Run"',
    r"`cosaving memory export`": '"Co-Saving: Export Shortcuts"',
    r"`cosaving memory`": "The Shortcuts view",
    r"`cosaving runs`": "The History view",
    r"The (daily|monthly) limit has \$.*": r"\g<0> Raise it in the cosaving.\1Cost setting.",
    r"The (daily|monthly) limit has \d.*": r"\g<0> Raise it in the cosaving.\1Tokens setting.",
}


def for_extension(message: str) -> str:
    for pattern, words in _IN_THE_EXTENSION.items():
        message = re.sub(pattern, words, message)
    message = _INVALID.sub(lambda found: f"The cosaving.{to_camel(found[1])} setting", message)
    return _FLAG.sub(lambda flag: f"the cosaving.{to_camel(_name(flag))} setting{_form(flag)}", message)


def for_plain_client(message: str) -> str:
    return _FLAG.sub(lambda flag: f"{_name(flag)} in config.toml{_form(flag)}", message)


def _name(flag: re.Match[str]) -> str:
    return flag[1].replace("-", "_")


def _form(flag: re.Match[str]) -> str:
    return f", as{flag[2]}" if flag[2] else ""
