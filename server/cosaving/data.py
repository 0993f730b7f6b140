"""What all plain data in the product has in common."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

Changes = Mapping[str, str | None]
"""A state of the code: each path that differs from the workspace, with its whole text, or None once deleted."""


class Data(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,  # Validators are built on first use, which keeps start-up short.
        json_schema_serialization_defaults_required=True,
    )

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)
