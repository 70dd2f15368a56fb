"""A program in any language as a tool: JSON on stdin, JSON on stdout."""

import asyncio
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NoReturn

from .._core.errors import ConfigError
from .._core.model import ToolSpec
from .._core.text import one_line
from .._core.tool import OutcomeUnknown, Tool, ToolError
from .._runtime.calls.functions import Approval, check_name, check_options, take_confinement
from .._runtime.processes.confinement import TIMEOUT_SECONDS, Argv, is_argv
from .._runtime.processes.process import Ended, TooMuchOutput, run_child
from .._values.credentials import in_command_line
from .._values.describing import as_json
from .._values.secrets import register, scrub_error
from .._values.text_files import program_text
from ._arguments import validated

OUTPUT_BYTES = 16 << 20


def command(
    argv: Argv,
    *,
    name: str | None = None,
    description: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = TIMEOUT_SECONDS,
    retries: int = 0,
    idempotent: bool = False,
    needs_approval: Approval = False,
    parallel: bool = False,
    memory_mb: float | None = None,
    cpu_seconds: float | None = None,
    user: str | int | None = None,
    launcher: Argv | None = None,
) -> Tool:
    """Make a tool of a program that reads a JSON object on stdin and writes JSON to stdout.

    Each call starts it anew, with no shell. The model's arguments never reach its command line.
    The options that are not described here are those of `@tool`.

    Args:
        argv: The program and its arguments, such as ["Rscript", "forecast.R"].
        name: The name that the model sees, if not the script's or the program's.
        description: What the model is told.
        parameters: A JSON Schema that the arguments must match. By default, any object.
        cwd: Its working folder, if not the kernel's.
    """
    if not is_argv(argv):
        raise ConfigError(
            'command() takes a program and its arguments as a list: ["Rscript", "forecast.R"].'
        )
    line = [os.fspath(each) for each in argv]
    options: dict[str, Any] = {
        "timeout": timeout,
        "retries": retries,
        "idempotent": idempotent,
        "needs_approval": needs_approval,
        "parallel": parallel,
        "memory_mb": memory_mb,
        "cpu_seconds": cpu_seconds,
        "user": user,
        "launcher": launcher,
        "env": env,
    }
    check_options(options | {"name": name, "description": description}, "command")
    confinement = take_confinement(options)
    account = confinement.account()
    if cwd is not None and not (isinstance(cwd, str | os.PathLike) and _folder(cwd).is_dir()):
        raise ConfigError(f"command(cwd={cwd!r}) is not valid. Give a folder that exists.")
    folder = None if cwd is None else str(_folder(cwd))
    name = name or _name_of(line)
    check_name(name)
    schema, validate = _read_schema(parameters)

    def register_given() -> tuple[str, ...]:
        return register([*(env or {}).items(), *in_command_line(line[1:])])

    register_given()

    async def call(**arguments: Any) -> Any:
        given = register_given()
        stdin = await asyncio.to_thread(_to_json, arguments)
        ended = await run_child(line, confinement, stdin, _read, cwd=folder, account=account)
        return await asyncio.to_thread(_result, ended, given)

    # "Always allow" goes by this name, and must not reach another program.
    call.__qualname__ = repr((line, folder))
    about = f"Run the program {name}." if description is None else description
    return Tool(
        spec=ToolSpec(name, about, schema),
        function=call,
        validate=validate,
        ordered=not parallel,
        portable=True,
        rests_on=(line, dict(env or {}), [Path(folder or "", each) for each in line[1:]]),
        **options,
    )


def _folder(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().resolve()


def _name_of(argv: list[str]) -> str:
    """The script's name, where an interpreter is given one."""
    scripts = (each for each in argv[1:3] if re.fullmatch(r"[^-=][^=\n]*\w\.[A-Za-z]{1,4}", each))
    return re.sub(r"[^a-zA-Z0-9_-]", "_", Path(next(scripts, argv[0])).stem)[:64]


def _read_schema(
    parameters: Mapping[str, Any] | None,
) -> tuple[dict[str, Any], Callable[[Mapping[str, Any]], dict[str, Any]]]:
    if parameters is None:
        return {"type": "object", "properties": {}, "additionalProperties": True}, dict
    import jsonschema
    import referencing
    from referencing.exceptions import Unresolvable

    wanted = (
        'Give a JSON Schema such as {"type": "object", "properties": {"n": {"type": "number"}}}.'
    )
    if not isinstance(parameters, Mapping) or not (
        parameters.get("type") == "object"
        or ("type" not in parameters and "properties" in parameters)
    ):
        raise ConfigError(f"command(parameters=...) does not describe an object. {wanted}")
    schema = {"type": "object", **parameters}
    kind = jsonschema.validators.validator_for(schema)
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        problem = one_line(error.message)
        raise ConfigError(f"command(parameters=...) is not valid: {problem}. {wanted}") from None
    validator = kind(schema, registry=referencing.Registry())  # which fetches no `$ref`
    required = schema.get("required", ())

    def errors_in(arguments: dict[str, Any]) -> list[jsonschema.ValidationError]:
        try:
            return list(validator.iter_errors(arguments))
        except Unresolvable as error:
            raise ConfigError(
                f"command(parameters=...) has a `$ref` to {error.ref!r}, which is not in it. "
                "Put that schema under `$defs`."
            ) from None

    def validate(arguments: Mapping[str, Any]) -> dict[str, Any]:
        return validated(arguments, required, errors_in, lambda error: error.json_path)

    return schema, validate


def _to_json(arguments: dict[str, Any]) -> bytes:
    """A caller other than a model may give tables, dates and paths."""
    import pydantic_core

    def refuse(value: Any) -> NoReturn:
        raise TypeError(f"a {type(value).__name__} has no JSON form")

    try:
        data = as_json(arguments, refuse, binary="utf8")
        # In ASCII, which reads the same in whichever encoding the program expects.
        return pydantic_core.to_json(data, inf_nan_mode="null", ensure_ascii=True) + b"\n"
    except (TypeError, ValueError) as error:
        raise ConfigError(f"The arguments cannot be sent as JSON: {one_line(str(error))}") from None


def _read(stdout: IO[bytes]) -> bytes:
    output = stdout.read(OUTPUT_BYTES + 1)
    if len(output) > OUTPUT_BYTES:
        raise TooMuchOutput(OUTPUT_BYTES)
    return output


def _loads(output: bytes) -> Any:
    try:
        return json.loads(output)
    except UnicodeError:
        return json.loads(program_text(output, "strict"))


def _result(ended: Ended[bytes], given: tuple[str, ...]) -> Any:
    # A program that fails often quotes its request, key and all.
    ended = replace(ended, stderr=scrub_error(ended.stderr, given))
    if ended.killed_by or ended.output is None:
        raise OutcomeUnknown(ended.told("The program"))

    def first_words(output: bytes) -> str:
        return one_line(scrub_error(program_text(output)[:8000], given), 500)

    if ended.status:
        start = first_words(ended.output)
        raise ToolError(ended.told("The program") + (f" On stdout: “{start}”." if start else ""))
    try:
        return _loads(ended.output) if ended.output.strip() else None
    except (ValueError, RecursionError) as error:
        start = first_words(ended.output)
        raise ConfigError(
            f"The program finished, but its output is not JSON ({error}): “{start}”. "
            "It must write one JSON value to stdout, and anything else to stderr."
        ) from None
