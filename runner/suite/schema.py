"""JSON Schemas for editors, generated from the models."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from runner.suite.files import Flow, TestFile
from runner.suite.settings import Settings

MODELS: dict[str, type[BaseModel]] = {"test": TestFile, "flow": Flow, "settings": Settings}


class _AsEditorsReadYaml(GenerateJsonSchema):
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """Allow numbers and booleans as text: an editor takes `with: 1001` for a number."""
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema(kind: str) -> dict[str, Any]:
    schema = MODELS[kind].model_json_schema(schema_generator=_AsEditorsReadYaml)
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}
