"""`doctor`, `download` and `lsp`."""

import json

from typer import Exit

from cosaving.cli import options
from cosaving.cli.output import show, table


@options.grouped
def doctor(choice: options.Choice, folder: options.Dir = options.HERE, as_json: options.Json = False) -> None:
    """Examine the model, price, sandbox and store, for free."""
    import asyncio

    from cosaving.doctor import examine
    from cosaving.settings import default_home

    parts = asyncio.run(examine(default_home(), folder, **vars(choice)))
    if as_json:
        print(json.dumps([part.model_dump() for part in parts]))
    else:
        show(table(("PART", "STATE", ""), ((part.name, part.state, part.text) for part in parts)))
    raise Exit(any(part.state == "problem" for part in parts))


def download(as_json: options.Json = False) -> None:
    """Download the embedded model."""
    from cosaving.cli.progress import downloading
    from cosaving.models.download import download

    if as_json:
        file = download(lambda text, share: print(json.dumps({"text": text, "share": share}), flush=True))
        print(json.dumps({"file": str(file)}))
        return
    with downloading() as progress:
        file = download(progress)
    show(f"The embedded model is {file}.")


def lsp() -> None:
    """Run the language server on stdio."""
    from cosaving.lsp.server import serve

    serve()
