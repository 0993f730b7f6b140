"""The diagnostics that a client is shown, and what happens to them as files are opened, edited, saved and closed."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from cosaving.errors import CosavingError, UsageError
from cosaving.lsp.review.ruler import BOM, Ruler
from cosaving.lsp.review.sheet import Sheet
from cosaving.lsp.wire import file_of
from cosaving.review.free import check, known_faults
from cosaving.review.remarks import Remark, is_dismissed
from cosaving.review.targets import Target
from cosaving.secrets import is_secret_file
from cosaving.workspace.snapshot import Workspace

if TYPE_CHECKING:
    from cosaving.lsp.server import CosavingServer

SOURCE = "Co-Saving"
_TYPING_PAUSE = 0.4
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class Desk:
    def __init__(self, server: "CosavingServer") -> None:
        self.server = server
        self._sheets: dict[Path, Sheet] = {}
        self._turn = asyncio.Lock()

    def opened(self, uri: str) -> None:
        if sheet := self.open_sheet(uri):
            sheet.is_hidden = False
            self._refresh_soon(sheet, with_known=True)
            if sheet.remarks:
                self.publish(sheet)

    def changed(self, uri: str) -> None:
        sheet = self._sheets.get(file) if (file := file_of(uri)) else None
        if sheet and sheet.remarks:
            self.publish(sheet)
            self._refresh_soon(sheet, pause=_TYPING_PAUSE)

    def saved(self, uri: str) -> None:
        if saved := self.open_sheet(uri):
            self._refresh_soon(saved, with_known=True)
            for sheet in self._sheets.values():  # The saved file may be what they were missing.
                if sheet is not saved and sheet.root == saved.root:
                    self._refresh_soon(sheet, pause=_TYPING_PAUSE)

    def closed(self, uri: str) -> None:
        if not (file := file_of(uri)) or not (sheet := self._sheets.get(file)) or self.document(sheet):
            return
        sheet.cancel_refresh()
        sheet.is_hidden, sheet.wants_known = True, False
        sheet.remarks = [each for each in sheet.remarks if each.source == "reviewer"]
        self.publish(sheet)
        if not sheet.remarks:
            del self._sheets[file]

    def root_of(self, uri: str) -> Path:
        """Where the editor has folders open, nothing outside them is read."""
        root, roots = self.server.root_of(uri), self.server.roots
        if roots and root not in roots:
            raise UsageError(f"{to_fs_path(uri)} is outside the workspace. Open its folder to review it.")
        if not roots and is_secret_file(f"{root.name}/{Path(to_fs_path(uri) or '').name}"):
            raise UsageError(f"{to_fs_path(uri)} may hold secrets, so it is not read.")
        return root

    def open_sheet(self, uri: str) -> Sheet | None:
        """That of an open document in the workspace, up to date."""
        if not (file := file_of(uri)) or not any(each.uri == uri for each in self._documents):
            return None
        try:
            root = self.root_of(uri)
        except UsageError:
            return None
        sheet = self.sheet(root, file.relative_to(root).as_posix(), uri)
        self._follow(sheet)
        return sheet

    def sheet(self, root: Path, path: str, uri: str | None = None) -> Sheet:
        """Clients spell one file's URI in several ways, and that of the open document counts."""
        file = root / path
        sheet = self._sheets.setdefault(file, Sheet(uri or file.as_uri(), root, path, self._ruler("")))
        if uri and uri != sheet.uri and not self.document(sheet):
            self.server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(sheet.uri, []))
            sheet.uri = uri
        return sheet

    def document(self, sheet: Sheet) -> TextDocument | None:
        return next((each for each in self._documents if each.uri == sheet.uri), None)

    def workspace(self, root: Path) -> Workspace:
        """Open files read exactly as the editor shows them, so that columns agree whatever their encoding."""
        documents = ((sheet, self.document(sheet)) for sheet in self._sheets.values() if sheet.root == root)
        return Workspace(root, self.server.buffers(root) | {sheet.path: doc.source for sheet, doc in documents if doc})

    def show(self, sheet: Sheet, text: str, remarks: Iterable[Remark], replaces: Callable[[Remark], bool]) -> None:
        """Adds remarks that were made on `text`, which may have been edited since."""
        self._follow(sheet, saved=text)
        kept = [remark for remark in sheet.remarks if not replaces(remark)]
        fresh = [each for each in sheet.carried(remarks, text) if not is_dismissed(self.server.store, sheet.root, each)]
        sheet.remarks = list({(each.span, each.message): each for each in (*kept, *fresh)}.values())
        sheet.is_hidden = False
        self.publish(sheet)

    def publish(self, sheet: Sheet) -> None:
        self._follow(sheet)
        shown = [] if sheet.is_hidden else sorted(sheet.remarks, key=lambda remark: remark.span)
        diagnostics, document = [self.diagnostic(sheet, remark) for remark in shown], self.document(sheet)
        params = types.PublishDiagnosticsParams(sheet.uri, diagnostics, document.version if document else None)
        self.server.text_document_publish_diagnostics(params)

    def diagnostic(self, sheet: Sheet, remark: Remark) -> types.Diagnostic:
        link = remark.run and self.server.run_link(remark.run)
        return types.Diagnostic(
            range=sheet.ruler.range(remark.span),
            message=remark.message,
            severity=_SEVERITIES[remark.severity],
            source=f"{SOURCE} {remark.source}",
            code=f"run {remark.run}" if remark.run else remark.shortcut or remark.code,
            code_description=types.CodeDescription(link) if link else None,
        )

    @property
    def _documents(self) -> Iterable[TextDocument]:
        return list(self.server.workspace.text_documents.values())

    def _ruler(self, text: str) -> Ruler:
        return Ruler(text, self.server.workspace.position_codec)

    def _follow(self, sheet: Sheet, saved: str | None = None) -> None:
        document = self.document(sheet)
        if (text := document.source if document else saved) is not None and text != sheet.ruler.shown:
            sheet.follow(self._ruler(text))

    def _refresh_soon(self, sheet: Sheet, with_known: bool = False, pause: float = 0) -> None:
        async def refresh() -> None:
            await asyncio.sleep(pause)
            async with self._turn:
                with suppress(CosavingError):  # Nobody asked, so a store that is busy or damaged is not announced here.
                    await self._refresh(sheet)

        sheet.wants_known |= with_known
        if sheet.wants_known or any(remark.source != "reviewer" for remark in sheet.remarks):
            sheet.cancel_refresh()
            sheet.refreshing = asyncio.create_task(refresh())

    async def _refresh(self, sheet: Sheet) -> None:
        """Takes away the free findings that no longer hold. It adds only known faults, and only on open and save."""
        store, workspace, document = self.server.store, self.workspace(sheet.root), self.document(sheet)
        with_checks = not document or any(remark.source == "check" for remark in sheet.remarks)
        review = await (
            known_faults(store, workspace, sheet.path, document.source)
            if document and not with_checks
            else check(store, workspace, [Target(sheet.path)])
        )
        text = review.texts.get(sheet.path, document.source.removeprefix(BOM) if document else "")
        shown = {remark.message for remark in sheet.remarks}
        found = [r for r in review.remarks if r.message in shown or (sheet.wants_known and r.source == "shortcut")]
        sheet.wants_known = False

        def is_judged(remark: Remark) -> bool:
            """Of a file that does not parse, as while a line is being typed, nothing else can be told."""
            if sheet.path in review.unparsable:
                return with_checks and remark.code == "syntax"
            return remark.source == "shortcut" or (with_checks and remark.source == "check")

        self.show(sheet, text, found, is_judged)
