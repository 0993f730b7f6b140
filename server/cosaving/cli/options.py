"""Options that several commands share. Numbers stay text here, and the settings validate them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Dir = Annotated[Path, Option("--dir", metavar="FOLDER", help="The project's folder.")]
RunId = Annotated[str | None, Argument(metavar="[RUN]", help="A run's id. The default is the latest one here.")]
Json = Annotated[bool, Option("--json", help="Print JSON on stdout.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Accept the proposal, and a model's download, without asking.")]
Model = Annotated[str | None, Option(metavar="NAME", help='The model, or "embedded".')]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible endpoint.")]
ModelFile = Annotated[Path | None, Option(metavar="GGUF", help="Run this file as the embedded model.")]
Price = Annotated[str | None, Option(metavar="IN,OUT", help="The model's price in dollars per million tokens.")]
MaxTokens = Annotated[str | None, Option(metavar="N", help="The limit in tokens.  [default: 60000]")]
MaxSeconds = Annotated[str | None, Option(metavar="S", help="The limit in seconds.  [default: 900]")]
MaxCost = Annotated[
    str | None, Option(metavar="USD", help="The limit in dollars.  [default: 1, if the price is known]")
]
HERE = Path()
