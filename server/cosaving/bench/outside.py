"""Another coding agent as a contestant: a command that gets a base URL, a folder and the requirement."""

import asyncio
import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cosaving.agents.job import Job
from cosaving.bench.relay import Relay
from cosaving.checks.sandbox import Limits, Result, Sandbox
from cosaving.errors import UsageError
from cosaving.secrets import is_secret_name

_PLACEHOLDER = re.compile(r"\{(url|dir|requirement)\}")


@dataclass(frozen=True)
class Outsider:
    name: str
    words: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `NAME=COMMAND`. No shell reads the command, so a requirement is never more than one argument."""
        name, _, template = (part.strip() for part in text.partition("="))
        try:
            words = shlex.split(template.replace("\\", "\\\\") if os.name == "nt" else template)
        except ValueError:
            words = []
        if not (re.fullmatch(r"\w[\w.-]{0,39}", name) and words and "{requirement}" in template):
            raise UsageError(
                f"{text!r} is not an outside command. Write 'NAME=PROGRAM {{url}} {{dir}} {{requirement}}'."
            )
        if not (program := shutil.which(str(Path(words[0]).expanduser()))):
            raise UsageError(f"{words[0]}, the program of {name}, was not found. Install it, or give its path.")
        return cls(name, (str(Path(program).absolute()), *words[1:]))

    async def run(self, job: Job) -> Result:
        """Ends the command, and raises, as soon as the door refuses a call."""
        relay, folder = Relay(job.door), job.workspace.root
        values = {"url": relay.url, "dir": str(folder), "requirement": job.requirement}
        command = [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in self.words]
        # Without our keys, it cannot spend behind the relay's back.
        environment = {name: value for name, value in os.environ.items() if not is_secret_name(name)}
        environment |= {"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": relay.url, "OPENAI_API_BASE": relay.url}
        environment["NO_PROXY"] = environment["no_proxy"] = "127.0.0.1"
        unconfined = Sandbox(folder, environment, [], [], confined=False)
        serving = asyncio.create_task(relay.serve())
        running = asyncio.create_task(unconfined.run(command, Limits(seconds=job.run.limits.seconds)))
        try:
            await asyncio.wait([serving, running], return_when=asyncio.FIRST_COMPLETED)
        finally:
            serving.cancel()
            running.cancel()
            await asyncio.wait([serving, running])
        if not serving.cancelled():
            serving.result()
        return running.result()
