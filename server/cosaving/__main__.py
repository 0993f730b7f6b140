"""The `cosaving` command, and `python -m cosaving`."""

import gc
import sys


def main() -> None:
    gc.set_threshold(100_000)  # Collecting while the imports run would take a fifth of a short command's time.
    if sys.argv[1:] == ["lsp"]:  # An editor is waiting, so the command line's parser is not loaded.
        from cosaving.lsp.server import serve

        serve()
    else:
        from cosaving.cli.main import run

        run()


if __name__ == "__main__":
    main()
