"""Programs as tools."""

import asyncio
import datetime
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from jupyter_agent import ConfigError
from jupyter_agent._core.commands import Approve
from jupyter_agent._core.tool import InvalidArguments
from jupyter_agent.testing import call
from jupyter_agent.tools import command
from tests.support.runs import ended, of_type, results, scripted, statuses, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and sh")

SCHEMA = {"properties": {"n": {"type": "integer"}, "unit": {"type": "string"}}, "required": ["n"]}


def shell(script, **options):
    return command(["sh", "-c", script], name="program", **options)


def once(program, /, **arguments):
    run = scripted(call(program.name, **arguments), "done", tools=[program]).run("go")
    return statuses(run)[0], of_type(run, "tool_result")[0]


def test_json_goes_in_and_comes_out_whatever_its_size():
    arguments = {"text": "é $(exit 1) `exit 1`\n" * 50_000, "self": [1.5, None]}
    assert asyncio.run(command(["cat"]).function(**arguments)) == arguments
    assert asyncio.run(shell("echo 1").function(**arguments)) == 1  # it never reads them


def test_a_caller_may_give_more_than_json():
    table = pd.DataFrame({"a": [1.5, None], "b": pd.to_datetime(["2024-01-02", None])})
    given = {"t": table, "p": Path("a"), "d": datetime.date(2024, 1, 2), "n": np.array([np.nan])}
    assert asyncio.run(command(["cat"]).function(**given)) == {
        "t": [{"a": 1.5, "b": "2024-01-02T00:00:00"}, {"a": None, "b": None}],
        "p": "a",
        "d": "2024-01-02",
        "n": [None],
    }
    with pytest.raises(ConfigError, match="cannot be sent as JSON"):
        asyncio.run(command(["cat"]).function(x=object()))


def test_it_gets_its_folder_and_variables_and_no_key(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    script = """printf '["%s", "%s", "%s"]' "$OPENAI_API_KEY" "$GIVEN" "$PWD"; echo note >&2"""
    status, result = once(shell(script, env={"GIVEN": "yours"}, cwd=tmp_path))
    assert (status, result.output) == ("success", ["", "yours", str(tmp_path)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_output_as_windows_programs_write_it(tmp_path, encoding):
    (tmp_path / "out").write_bytes('{\r\n  "a": "é"\r\n}\r\n'.encode(encoding))
    assert once(command(["cat", tmp_path / "out"]))[1].output == {"a": "é"}


@pytest.mark.parametrize(
    ("script", "options", "status", "told"),
    [
        ("true", {}, "success", "null"),
        ("echo no such city >&2; exit 2", {}, "error", "status 2.*no such city"),
        ("echo usage; exit 2", {}, "error", "status 2.*usage"),
        ("echo Loading; echo 1", {}, "error", "not JSON.*Loading 1"),
        ("yes [ | head -n 100000", {}, "error", "not JSON"),
        ("yes | head -c 9999999 >&2; echo last >&2; exit 1", {}, "error", "y ?last"),
        (
            "echo $TOKEN >&2; echo $TOKEN; exit 1",
            {"env": {"TOKEN": "k3y-1"}},
            "error",
            "(<hidden>.*){2}",
        ),
        ("echo 1; kill -SEGV $$", {}, "unknown", "killed by SIGSEGV"),
        ("yes", {}, "unknown", "more than 16 MB"),
        ("sleep 600 & wait", {"timeout": 0.2}, "unknown", "timed out after 0.2 s and was stopped"),
        ("while :; do :; done", {"cpu_seconds": 0.1}, "unknown", "cpu_seconds=0.1"),
        ("sleep 600 & echo 1", {}, "success", "1"),
        ("echo $WRAPPED", {"launcher": ["env", "WRAPPED=7"]}, "success", "7"),
    ],
)
def test_each_ending(script, options, status, told):
    before = set(psutil.Process().children(recursive=True))
    found, result = once(shell(script, **options))
    assert (found, len(result.text) < 2500) == (status, True)
    assert re.search(told, result.text)
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_missing_program_is_named():
    assert "no-such-program could not be started" in once(command(["no-such-program"]))[1].error


def test_a_crash_runs_again_if_that_is_harmless(waits, tmp_path):
    script = "[ -e ran ] && echo 2 || { touch ran; kill -KILL $$; }"
    assert once(shell(script, cwd=tmp_path, retries=1, idempotent=True))[1].output == 2


@pytest.mark.skipif(psutil.Process().username() != "root", reason="needs root")
def test_another_user():
    assert once(shell("""echo "\\"$(id -un) $(id -G)\\"" """, user="nobody"))[1].output.split() == [
        "nobody",
        "65534",
    ]


def test_stop_lets_a_launcher_end_what_it_runs_elsewhere(tmp_path):
    client = "trap 'touch passed-on; exit' TERM; touch ready; sleep 600 & wait"
    program = command(["true"], launcher=["sh", "-c", client], cwd=tmp_path)
    run = scripted(call("true"), tools=[program]).start("go")
    until((tmp_path / "ready").exists)
    run.cancel()
    assert (ended(run).state, (tmp_path / "passed-on").exists()) == ("cancelled", True)


def test_arguments_are_checked_against_the_schema():
    program = command(["cat"], parameters=SCHEMA)
    replies = [call("cat", n="x"), call("cat", n=1, unit=None)]
    wrong, right = results(scripted(replies, "done", tools=[program]).run("go"))
    assert ("is not of type 'integer'" in wrong, right) == (True, '{"n": 1}')
    with pytest.raises(InvalidArguments) as caught:
        program.validate({"n": None})
    assert caught.value.missing == ("n",)
    with pytest.raises(InvalidArguments, match="is not of type 'integer'"):
        program.validate({"n": "long " * 1000})


def test_a_reference_that_leads_nowhere_is_named():
    program = command(["cat"], parameters={"properties": {"n": {"$ref": "#/$defs/count"}}})
    assert "`$ref` to '/$defs/count'" in once(program, n=1)[1].text


@pytest.mark.parametrize(
    ("argv", "name"),
    [
        (["Rscript", "models/my forecast.R"], "my_forecast"),
        (["java", "-jar", "solve.jar"], "solve"),
        (["jq", ".a"], "jq"),
        ([Path("bin/solve.exe")], "solve"),
    ],
)
def test_it_is_named_after_its_script(argv, name):
    assert command(argv).name == name


@pytest.mark.parametrize(
    ("argv", "options", "cause"),
    [
        ("cat -n", {}, "as a list"),
        ([], {}, "as a list"),
        (["cat", 1], {}, "as a list"),
        (["cat"], {"name": "a b"}, "cannot name a tool"),
        (["cat"], {"timeout": 0}, r"command\(timeout=0\)"),
        (["cat"], {"env": {"A": "\0"}}, "env="),
        (["cat"], {"cwd": "no-such-folder"}, "folder that exists"),
        (["cat"], {"parameters": {"n": int}}, "does not describe an object"),
        (["cat"], {"parameters": {"properties": {"n": {"type": "int"}}}}, "is not valid"),
    ],
)
def test_a_bad_command_is_refused_when_it_is_made(argv, options, cause):
    with pytest.raises(ConfigError, match=cause):
        command(argv, **options)


def test_always_allow_covers_one_program_and_no_other_of_its_name(person):
    person.answer = lambda question: Approve(question_id=question.id, always=True)
    asked = []
    for script in ("echo 1", "echo 1", "echo 2"):
        once(shell(script, needs_approval=True))
        asked.append(len(person.questions))
    assert asked == [1, 1, 2]
