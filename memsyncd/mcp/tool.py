"""A tool is the model of its arguments, and what to do with them. Its docstring is what the agent reads."""

from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from memsyncd.serve.access import Access

Answer = dict[str, Any]


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid")
    for_groups: ClassVar[bool] = False
    writes: ClassVar[bool] = False

    @abstractmethod
    def run(self, access: Access) -> str | Answer: ...

    @classmethod
    def input_schema(cls) -> Answer:
        """Without titles and the description, which would only cost the agent tokens."""
        schema = cls.model_json_schema()
        fields = {
            name: {key: value for key, value in field.items() if key != "title"}
            for name, field in schema["properties"].items()
        }
        return {"type": "object", "properties": fields, "required": schema.get("required", [])}
