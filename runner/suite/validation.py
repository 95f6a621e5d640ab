"""Turns pydantic's errors into one message that names the line and says what to do."""

from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from runner.errors import UserError, did_you_mean
from runner.suite.steps import VERBS
from runner.suite.yamlfile import Document, KeyPath

M = TypeVar("M", bound=BaseModel)

SHAPES = {
    "string_type": "must be text. Quote a value that starts with `[` or `{`, or holds `: `",
    "string_too_short": "is empty. Give it a value, and quote one that starts with `#`",
    "too_short": "is empty. Add an entry",
    "list_type": "must be a list. Start each entry with `- `, or write `[a, b]`",
    "dict_type": "must be a set of `key: value` lines",
    "model_type": "must be a set of `key: value` lines",
    "bool_parsing": "must be `true` or `false`",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number, with no unit",
}
PATTERNS = {"viewport": "must be a width and height, such as `1280x800`"}


def validate(model: type[M], document: Document) -> M:
    try:
        return model.model_validate(document.value)
    except ValidationError as invalid:
        # A misspelt key is also a missing one, and the misspelling is what explains it.
        error = min(invalid.errors(), key=lambda e: e["type"] != "extra_forbidden")
        path, owner = _follow(model, document.value, error["loc"])
        raise UserError(_explain(error, path, owner), document.place(path)) from None


def _follow(owner: type[BaseModel], value: Any, loc: KeyPath) -> tuple[KeyPath, type[BaseModel]]:
    """The path that the file has, without pydantic's union tags, and the model of its last key."""
    path: list[str | int] = []
    inner: type[BaseModel] | None = owner
    tagged = False
    for part in loc:
        if tagged and part in VERBS:
            owner = inner = VERBS[str(part)]
            tagged = False
        elif isinstance(value, list) and isinstance(part, int):
            tagged = path[-1] in ("steps", "teardown")
            path.append(part)
            value = value[part]
        elif isinstance(value, dict):
            owner = inner or owner
            field = owner.model_fields.get(str(part))
            inner = _model_in(field.annotation) if field else None
            path.append(part)
            value = value.get(part)
    return tuple(path), owner


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _explain(error: ErrorDetails, path: KeyPath, owner: type[BaseModel]) -> str:
    key = str(path[-1]) if path else ""
    kind = error["type"]
    if kind == "extra_forbidden":
        return _unknown_key(key, owner)
    if kind == "union_tag_not_found":
        return _no_verb(error["input"])
    if kind == "missing":
        return f"`{key}` is missing. Add it"
    subject = "the file" if not path else "this entry" if key.isdigit() else f"`{key}`"
    if kind == "value_error":
        return f"{subject} {error['ctx']['error']}"
    if kind == "string_pattern_mismatch":
        return f"{subject} " + PATTERNS.get(key, "must be a name of letters, digits and `_`")
    if key == "version":
        return "this release reads `version: 1` only. Upgrade intently to read a later one"
    return f"{subject} " + SHAPES.get(kind, error["msg"].replace("Input should", "must"))


def _unknown_key(key: str, owner: type[BaseModel]) -> str:
    known = [field.alias or name for name, field in owner.model_fields.items()]
    verb = getattr(owner, "verb", None)
    if verb and key in VERBS:
        return f"a step has one verb, and this has `{verb}` and `{key}`. Start `{key}` with `- `"
    mend = did_you_mean(key, known, "The keys here are " + ", ".join(known))
    return f"unknown key `{key}`" + (f" for `{verb}`" if verb else "") + f". {mend}"


def _no_verb(step: Any) -> str:
    verbs = "The verbs are " + ", ".join(VERBS)
    if not isinstance(step, dict) or not step:
        return f"a step is a verb, a colon, a space and words, as in `- click: Save`. {verbs}"
    first = next(iter(step))
    return f"unknown verb `{first}`. {did_you_mean(first, VERBS, verbs)}"
