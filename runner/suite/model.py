"""The base of everything that is read from a user's YAML."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[str, StringConstraints(pattern=r"^[^\W\d]\w*$")]


class Written(BaseModel):
    """A part of a user's file. Unknown keys are errors, and docstrings are an editor's help."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )
