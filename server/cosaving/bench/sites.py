"""Where code is run: in processes of this machine, or on the workers of a Dask cluster.

Workers get files and give back reports. They have no key, no budget and no memory, so one that dies loses nothing that
was paid for, and work that Dask does twice costs nothing.
"""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from cosaving.bench.starts import Files, lay
from cosaving.checks.checker import Checker
from cosaving.data import Changes
from cosaving.errors import CosavingError
from cosaving.events import Request
from cosaving.findings import Finding, Report
from cosaving.workspace.snapshot import Workspace, encode

_LARGEST_SHIPMENT = 20_000_000
_CONNECT_SECONDS = 10
_Result = TypeVar("_Result")
_Portable = Callable[..., Coroutine[Any, Any, _Result]]


class Site:
    """This machine. It runs no more at once than it has cores, since a starved program would run out of time."""

    is_remote = False

    def __init__(self) -> None:
        self.cores = asyncio.Semaphore(os.cpu_count() or 1)

    async def call(self, function: _Portable[_Result], *arguments: object) -> _Result:
        async with self.cores:
            return await function(*arguments)


class Cluster(Site):
    is_remote = True

    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client

    async def call(self, function: _Portable[_Result], *arguments: object) -> _Result:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            future = self._client.submit(_Errand(function, arguments), pure=False, retries=1)
            result: _Result = await future
        except (KilledWorker, CancelledError, ClosedClientError, OSError, ImportError) as error:
            raise CosavingError(
                f"The cluster could not run a check ({type(error).__name__}: {error}). "
                "See that it is up and its workers have this version of Co-Saving, and run the command again."
            ) from None
        return result


class _Errand:
    """Holds the arguments, so that Dask does not take the text in them for its own keys."""

    def __init__(self, function: _Portable[object], arguments: tuple[object, ...]) -> None:
        self._function, self._arguments = function, arguments

    def __call__(self) -> object:
        return asyncio.run(self._function(*self._arguments))


@asynccontextmanager
async def site_at(scheduler: str | None) -> AsyncIterator[Site]:
    if scheduler is None:
        yield Site()
        return
    try:
        from distributed import Client
    except ImportError:
        raise CosavingError(
            'A cluster needs Dask. Install Co-Saving with it: pip install ".[cluster]" in its folder.'
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It logs a lost connection as pages of tracebacks.
    try:
        client = await Client(scheduler, asynchronous=True, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CosavingError(f"There is no Dask scheduler at {scheduler} ({error}). Check the address.") from None
    async with client:
        try:
            await client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise CosavingError(f"{scheduler} has no workers. Start some with `dask worker {scheduler}`.") from None
        yield Cluster(client)


class SiteChecker(Checker):
    """Takes the place of a run's checker."""

    def __init__(self, own: Checker, workspace: Workspace, request: Request, site: Site) -> None:
        super().__init__(workspace, request.requirement)
        self._own, self._site, self._request = own, site, request
        self._files = _shipment(workspace) if site.is_remote else None

    async def check(self, changes: Changes) -> Report:
        return await self._somewhere(Checker.check, changes)

    async def check_tests(self, changes: Changes) -> Report:
        return await self._somewhere(Checker.check_tests, changes)

    async def run_tests(self, changes: Changes, path: str) -> dict[str, Finding | None]:
        return await self._somewhere(Checker.run_tests, changes, path)

    async def _somewhere(self, method: Callable[..., Awaitable[_Result]], *arguments: object) -> _Result:
        if self._files is not None:
            return await self._site.call(_on_a_copy, self._files, self._request, method, arguments)
        async with self._site.cores:
            return await method(self._own, *arguments)


async def _on_a_copy(
    files: Files, request: Request, method: Callable[..., Awaitable[_Result]], arguments: tuple[object, ...]
) -> _Result:
    with tempfile.TemporaryDirectory(prefix="cosaving-") as folder:
        lay(files, Path(folder))
        async with Checker(Workspace(Path(folder)), request.requirement, test_command=request.test) as checker:
            return await method(checker, *arguments)


def _shipment(workspace: Workspace) -> Files | None:
    """None where a copy would be checked differently, for want of secrets, packages, binaries, scripts or links."""
    visible = workspace.listing.visible
    if sum(size for size, _ in visible.values()) > _LARGEST_SHIPMENT:
        return None
    for folder, folders, names in os.walk(workspace.root):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        for path in (Path(folder, name) for name in (*folders, *names)):
            is_plain = path.relative_to(workspace.root).as_posix() in visible and not path.stat().st_mode & 0o100
            if path.is_symlink() or not (is_plain or path.is_dir()):
                return None
    return {path: encode(workspace.peek(path)) for path in visible}
