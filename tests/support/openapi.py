"""GitHub's own OpenAPI description, which routes and checks all that the fake GitHub is sent and answers."""

import functools
import json
import re
from urllib.parse import unquote

from jsonschema import Draft4Validator

from .programs import TOOLS, missing

NODE_MODULES = TOOLS / "github/npm/node_modules"
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


def _as_json_schema(node):
    if node.get("nullable") is True:
        return {"anyOf": [{key: node[key] for key in node if key != "nullable"}, {"type": "null"}]}
    return node


@functools.cache
def description():
    path = NODE_MODULES / "@octokit/openapi/generated/api.github.com.json"
    if not path.exists():
        missing("needs npm's @octokit/openapi, which `make test` installs")
    return json.loads(path.read_bytes(), object_hook=_as_json_schema)


@functools.cache
def _routes():
    """Fixed words come before parameters. Only a file's path or a ref may hold a slash."""
    routes = []
    for template in sorted(description()["paths"], key=lambda each: (-each.count("/"), each.count("{"))):
        pattern = re.sub(r"\{(path|ref|basehead)\}$", "(.+)", template)
        routes.append((re.compile(re.sub(r"\{.*?\}", "([^/]+)", pattern)), description()["paths"][template]))
    return routes


def route(method, path):
    """The operation, and the values in its path."""
    for pattern, operations in _routes():
        if (match := pattern.fullmatch(path)) and method.lower() in operations:
            return operations[method.lower()], [unquote(value) for value in match.groups()]
    raise AssertionError(f"GitHub has no {method} {path}")


def _resolved(node):
    while "$ref" in node:
        node = functools.reduce(dict.get, node["$ref"].split("/")[1:], description())
    return node


def _validate(value, schema):
    Draft4Validator({"allOf": [schema], "components": description()["components"]}).validate(value)


def _schema_of(message):
    return _resolved(message).get("content", {}).get("application/json", {}).get("schema")


def check_request(operation, query, body):
    known = {_resolved(each)["name"] for each in operation.get("parameters", [])}
    assert set(query) <= known | {"per_page", "page"}, f"{operation['operationId']} takes no {query}"
    if schema := _schema_of(operation.get("requestBody", {})):
        _validate(body, schema)


def checked_reply(operation, value):
    """The status of success, and the value with blanks in the required fields that it leaves out."""
    status = min((code for code in operation["responses"] if code < "300"), key=lambda code: code == "204")
    if schema := _schema_of(operation["responses"][status]):
        value = _filled(schema, value)
        _validate(value, schema)
    return int(status), value


def _choices(schema):
    schema = _resolved(schema)
    if "allOf" in schema:  # the first has the fields that matter here
        return _choices(schema["allOf"][0])
    inner = schema.get("anyOf") or schema.get("oneOf")
    return [each for choice in inner for each in _choices(choice)] if inner else [schema]


def _may_hold(schema, value):
    properties = schema.get("properties", {})
    kinds = properties.get("type", {}).get("enum")
    return set(value) <= set(properties) and (not kinds or value.get("type", kinds[0]) in kinds)


def _filled(schema, value):
    choices = _choices(schema)
    if value is None and any(each.get("type") == "null" for each in choices):
        return None
    if isinstance(value, list):
        items = next(each["items"] for each in choices if "items" in each)
        return [_filled(items, each) for each in value]
    if isinstance(value, dict):
        choices = [each for each in choices if _may_hold(each, value)]
        assert choices, f"GitHub sends no object with all of {sorted(value)}"
    elif value is not None:
        return value
    chosen = choices[0]
    if chosen.get("type") in _BLANKS:
        return chosen.get("enum", [_BLANKS[chosen["type"]]])[0]
    value = dict.fromkeys(chosen.get("required", ())) | (value or {})
    return {key: _filled(chosen["properties"].get(key, {}), each) for key, each in value.items()}
