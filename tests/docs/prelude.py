"""Runs in the kernel before the pages: every model becomes a stand-in that fits `output=`."""

import itertools
import json

from jupyter_agent import Price, _providers
from jupyter_agent.testing import ScriptedModel


def example(schema, root):
    if "$ref" in schema:
        return example(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "properties" in schema:
        return {name: example(field, root) for name, field in schema["properties"].items()}
    values = {"string": "text", "boolean": True, "array": [], "object": {}}
    return schema["enum"][0] if "enum" in schema else values.get(schema.get("type"), 1)


def reply(request):
    schema = request.output_schema
    return json.dumps(example(schema, schema)) if schema else "An answer."


def stand_in(spec, resolve=_providers.resolve_model, **options):
    resolve(spec, **options)  # the name must be one that we know
    return ScriptedModel(itertools.repeat(reply), price=Price(1, 1))


_providers.resolve_model = stand_in
