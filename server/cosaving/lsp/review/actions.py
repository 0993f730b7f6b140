"""The code actions at a place. Listing them reads memory, and neither spends nor starts a model."""

from lsprotocol import types

from cosaving import narration
from cosaving.lsp.review.desk import SOURCE, Desk
from cosaving.lsp.review.sheet import Sheet
from cosaving.review.fixes import Fix, fix_request, free_fixes, likely_tokens
from cosaving.review.places import Span
from cosaving.review.remarks import Remark, finding_at
from cosaving.secrets import is_secret_file
from cosaving.settings import Settings

_MOST_DIAGNOSTICS = 8
_TITLE_WIDTH = 50
_QUICK_FIX = types.CodeActionKind.QuickFix


def actions(desk: Desk, params: types.CodeActionParams) -> list[types.CodeAction]:
    """The free fixes first, then the paid ones, then the dismissals."""
    sheet, store = desk.open_sheet(params.text_document.uri), desk.server.store
    if not sheet or (params.context.only and _QUICK_FIX not in params.context.only):
        return []
    found = _diagnostics_at(desk, sheet, params)[:_MOST_DIAGNOSTICS]
    free: dict[object, types.CodeAction] = {}
    paid, dismissals, tokens = [], [], 0
    for diagnostic, span, remark in found:
        for fix in free_fixes(store, sheet.root, sheet.ruler.text, finding_at(sheet.path, span, diagnostic.message)):
            title = f"{fix.title[0].upper()}{fix.title[1:]} (Co-Saving, free)"
            edit = _edit(desk, sheet, fix)
            free.setdefault(fix.edits, types.CodeAction(title, _QUICK_FIX, [diagnostic], not free, edit=edit))
        which = f": {narration.title(diagnostic.message, _TITLE_WIDTH)}" * (len(found) > 1)
        if not is_secret_file(sheet.path):
            request = fix_request(sheet.root, sheet.path, sheet.ruler.text, span, diagnostic.message, Settings())
            tokens = tokens or likely_tokens(store, request)
            about = {"range": diagnostic.range, "message": diagnostic.message}
            title = f"Fix with Co-Saving (about {tokens:,} tokens){which}"
            paid.append(_command(title, diagnostic, "cosaving.fix", sheet.uri, about))
        if remark:
            dismissals.append(_command(f"Dismiss{which}", diagnostic, "cosaving.dismiss", sheet.uri, remark.key))
    return [*free.values(), *paid, *dismissals]


def _diagnostics_at(
    desk: Desk, sheet: Sheet, params: types.CodeActionParams
) -> list[tuple[types.Diagnostic, Span, Remark | None]]:
    """Ours as they stand now, since the client's copies may be behind, and then those of other tools."""
    asked, given = sheet.ruler.span(params.range), params.context.diagnostics
    # Some editors ask at the cursor, and mean all the diagnostics of its line.
    meant = {(each.range.start.line, each.message) for each in given}
    own = [
        remark
        for remark in sheet.remarks
        if (remark.span.start <= asked.end and asked.start <= remark.span.end)
        or (remark.span.start.row, remark.message) in meant
    ]
    others = [each for each in given if not (each.source or "").startswith(SOURCE)]
    found = [(desk.diagnostic(sheet, remark), remark.span, remark) for remark in own[:_MOST_DIAGNOSTICS]]
    said = {(remark.span.start.row, remark.message) for remark in own}
    new = [each for each in others if (each.range.start.line, each.message) not in said]
    return [*found, *((each, sheet.ruler.span(each.range), None) for each in new[:_MOST_DIAGNOSTICS])]


def _edit(desk: Desk, sheet: Sheet, fix: Fix) -> types.WorkspaceEdit:
    """With the document's version, where the client takes it, so that a fix listed before an edit is refused."""
    edits = [types.TextEdit(sheet.ruler.range(span), text) for span, text in fix.edits]
    able, document = desk.server.client_capabilities.workspace, desk.document(sheet)
    if document and able and able.workspace_edit and able.workspace_edit.document_changes:
        name = types.OptionalVersionedTextDocumentIdentifier(uri=sheet.uri, version=document.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(name, edits)])
    return types.WorkspaceEdit(changes={sheet.uri: edits})


def _command(title: str, diagnostic: types.Diagnostic, name: str, *arguments: object) -> types.CodeAction:
    return types.CodeAction(title, _QUICK_FIX, [diagnostic], command=types.Command(title, name, arguments=arguments))
