"""Fetches the embedded model from the Hugging Face hub."""

import io
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from cosaving.errors import CosavingError
from cosaving.models.embedded import FALLBACK, PREFERRED, require_extra, stored_file

Progress = Callable[[str, float | None], None]
"""Gets what is being done and the share of it that is done, or a remark and None."""


def download(progress: Progress) -> Path:
    require_extra()
    import httpx2
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    folder = stored_file(PREFERRED).parent
    parts = folder / "parts"
    try:
        parts.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "download.lock"):
            if not any(stored_file(name).is_file() for name in (PREFERRED, FALLBACK)):
                try:
                    file = _fetch(f"Qwen/{PREFERRED}-GGUF", f"{PREFERRED.lower()}-q4_k_m.gguf", parts, progress)
                    file.replace(stored_file(PREFERRED))
                except (HfHubHTTPError, LocalEntryNotFoundError):
                    progress(f"The hub did not give {PREFERRED}. Going on with {FALLBACK}.", None)
                    _fetch_fallback(parts, progress)
            shutil.rmtree(parts, ignore_errors=True)
    except (OSError, httpx2.HTTPError) as error:
        raise CosavingError(
            f"The model could not be downloaded: {str(error).splitlines()[0]} "
            "Check the network and the free space, or give a GGUF file of your own with --model-file."
        ) from None
    return next(file for file in map(stored_file, (PREFERRED, FALLBACK)) if file.is_file())


def _fetch_fallback(parts: Path, progress: Progress) -> None:
    from cosaving.models.conversion import convert

    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        _fetch(f"HuggingFaceTB/{FALLBACK}", name, parts, progress)
    convert(parts, parts / "model.gguf", lambda share: progress("Converting to 4 bits", share))
    (parts / "model.gguf").replace(stored_file(FALLBACK))


def _fetch(repository: str, name: str, folder: Path, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            if (self.total or 0) > 10**7:
                progress(f"Downloading {repository}", self.n / self.total)

    return Path(hf_hub_download(repository, name, local_dir=folder, tqdm_class=Reporter))
