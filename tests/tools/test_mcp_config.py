import json
import subprocess
import sys

import pytest

from jupyter_agent import ConfigError
from jupyter_agent._runtime import keys
from jupyter_agent._values.secrets import scrub
from jupyter_agent.tools import mcp
from jupyter_agent.tools._mcp import inputs
from jupyter_agent.tools._mcp.config import MOST_BYTES, read_config

SERVERS = {"mcpServers": {"größe": {"command": "serve", "args": ["日本語", "C:\\Users\\Zoë"]}}}
TEXT = json.dumps(SERVERS, ensure_ascii=False, indent=2)


def entry(fields):
    return read_config({"mcpServers": {"docs": fields}})[1]["docs"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_loads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "mcp.json").write_text(TEXT, encoding=encoding, newline=line_end)
    [loaded] = read_config(tmp_path / "mcp.json")[1].values()
    assert (loaded.name, loaded.args) == ("größe", ("日本語", "C:\\Users\\Zoë"))


@pytest.mark.parametrize("form", ["{%s}", '{"editor.tabSize": 2, "mcp": {%s}}'])
def test_a_file_of_vs_code(tmp_path, form):
    servers = r"""// "mine"
    "servers": {"a": {"command": "x", /* , */ "args": [
        "http://a/*b*/\\", "\",]", "${workspaceFolder}${/}s.py", // the last
    ],},},"""
    (path := tmp_path / ".vscode" / "mcp.json").parent.mkdir()
    path.write_text(form % servers)
    assert read_config(path)[1]["a"].args == ("http://a/*b*/\\", '",]', str(tmp_path / "s.py"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\x89PNG\0\0\0\1", "Save it as UTF-8"),
        (b'{/* a\r\nb */\r\n"mcpServers" {}}', "line 3, column 14"),
        (b'{"mcpServers": {"a": {"command": "C:\\Users"}}}', "backslash twice"),
        ("{“mcpServers”: {}}".encode(), "straight double quotes"),
        (b'{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}', "'a' twice"),
        (f"```json\n{TEXT}\n```".encode(), "Markdown fence"),
        (b"[]", "no `mcpServers`"),
        (b" " * (MOST_BYTES + 1), "limit of 1 MB"),
        (b"[" * 21 + b"]" * 21, "limit of 20 levels"),
        (b"[" * 500_000, "limit of 20 levels"),
        (json.dumps({"mcpServers": dict.fromkeys(range(101))}).encode(), "limit of 100 servers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "mcp.json").write_bytes(content)
    with pytest.raises(ConfigError, match=f"mcp.json .*{cause}"):
        mcp(tmp_path / "mcp.json")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": ""}, "empty `url`"),
        ({"url": None}, "empty `url`"),
        ({"type": "http", "url": " "}, "empty `url`"),
        ({"url": "${NOT_SET:-}"}, "empty `url`"),
        ({"url": "http://127.0.0.1:${NOT_SET}/mcp"}, "NOT_SET.* is not set"),
        ({"url": "127.0.0.1/mcp?key=s3cret"}, "invalid `url`"),
        ({"url": "http://127.0.0.1", "headers": {"Key": "s3cret\nmore"}}, "header `Key`"),
        ({"url": "http://127.0.0.1", "command": "x"}, "both"),
        ({}, "neither"),
        ({"command": "x", "args": "--key s3cret"}, "list for `args`"),
        ({"command": "x", "type": "ws"}, "unknown `type`"),
        ({"command": "x", "disabled": "false"}, "true or false"),
        ({"command": "x", "args": ["\ud83d"]}, "not text"),
        ({"command": "${command:python.interpreterPath}"}, "interpreterPath.* only VS Code"),
        ({"command": "${fileDirname}"}, "only VS Code"),
        ({"command": "${config:unset}"}, "settings.json does not set"),
        ({"command": "${a s3cret}"}, "no variable"),
        ({"command": "x", "envFile": "missing.env"}, "names it as its `envFile`"),
        (
            {"url": "http://127.0.0.1", "oauth": {"clientId": "a", "clientSecret": "s3cret"}},
            "issuer",
        ),
        ({"url": "http://127.0.0.1", "oauth": {"callbackPort": 70000}}, "callbackPort"),
    ],
)
def test_a_bad_entry_is_named_without_its_values(fields, cause):
    with pytest.raises(ConfigError, match=f"`docs`.*{cause}") as raised:
        entry(fields)
    assert "s3cret" not in str(raised.value)


def test_variables_are_expanded_once(monkeypatch):
    monkeypatch.setenv("SET", "${OTHER}")
    given = ["a${SET}b", "${env:SET}", "${NOT_SET:-else}", "$${SET}", "$SET", 8080]
    expanded = ("a${OTHER}b", "${OTHER}", "else", "${SET}", "$SET", "8080")
    assert entry({"command": "x", "args": given}).args == expanded


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_a_workspace_gives_its_folder_settings_and_env_file(tmp_path, encoding, line_end):
    lines = '# keys\nexport A="two\nZoë"\nB = C:\\new # why\nC=old\nD=a$b${c}\n'
    (tmp_path / ".env").write_text(lines, encoding=encoding, newline=line_end)
    (folder := tmp_path / ".vscode").mkdir()
    (folder / "settings.json").write_text('{"python.path": "${workspaceFolder}/py", // mine\n}')
    fields = {
        "command": "${config:python.path}",
        "args": ["${cwd}", f"${{workspaceFolder:{tmp_path.name}}}"],
        "envFile": ".env",
        "env": {"C": "new", "E": None},
    }
    (folder / "mcp.json").write_text(json.dumps({"servers": {"a": fields}}))
    loaded = read_config(folder / "mcp.json").entries["a"]
    assert (loaded.command, loaded.cwd, *loaded.args) == (f"{tmp_path}/py", *[str(tmp_path)] * 3)
    assert dict(loaded.env) == {"A": "two\nZoë", "B": "C:\\new", "C": "new", "D": "a$b${c}"}
    (tmp_path / ".env").write_text("A=1\n\nB: s3cret\n")
    with pytest.raises(ConfigError, match=r"line 3 of .*\.env\. Its form is NAME=value\.$"):
        mcp(folder / "mcp.json")


def with_inputs(url="http://127.0.0.1/${input:stage}"):
    stages = ["test", {"label": "Live", "value": "production"}]
    return {
        "inputs": [
            {"id": "word", "type": "promptString", "description": "Your word", "password": True},
            {"id": "stage", "type": "pickString", "options": stages, "default": "test"},
        ],
        "servers": {name: {"url": url, "headers": {"X": "${input:word}"}} for name in "ab"},
    }


def test_an_input_is_typed_once_and_kept_for_its_server(own_keyring, monkeypatch):
    prompts, stages = [], ["live", "production", "", ""]
    monkeypatch.setattr(inputs, "current_shell", object)
    monkeypatch.setattr("builtins.input", lambda prompt: stages.pop(0))
    monkeypatch.setattr(
        "getpass.getpass", lambda prompt: prompts.append(prompt) or "open sesame now"
    )
    with pytest.raises(ConfigError, match="one of test, production"):
        mcp(with_inputs())
    tools = mcp(with_inputs())
    keys._known.clear()  # as after a restart
    loaded = read_config(with_inputs()).entries["b"]
    assert (loaded.url, loaded.headers) == (
        "http://127.0.0.1/production",
        (("X", "open sesame now"),),
    )
    assert prompts == ["For an MCP server, Your word: "]
    assert scrub("open sesame now, stage: production") == "<hidden>, stage: production"
    mcp(with_inputs("http://127.0.0.1/elsewhere/${input:stage}"))
    assert len(prompts) == 2
    tools.sign_out()
    assert read_config(with_inputs()).entries["a"].url == "http://127.0.0.1/test"
    assert len(prompts) == 3


def test_with_nobody_to_ask_an_input_is_given_or_has_its_default(own_keyring):
    with pytest.raises(ConfigError, match=r'inputs=\{"word"'):
        mcp(with_inputs("http://127.0.0.1/unasked/${input:stage}"))
    loaded = read_config(
        with_inputs("http://127.0.0.1/unasked/${input:stage}"), {"word": "given"}
    ).entries["a"]
    assert (loaded.url, loaded.headers) == ("http://127.0.0.1/unasked/test", (("X", "given"),))


def test_a_disabled_entry_is_not_checked():
    assert read_config({"mcpServers": {"docs": {"url": "", "disabled": True}}})[1] == {"docs": None}


@pytest.mark.parametrize(
    "option", [{"trust": "no"}, {"timeout": 0}, {"mode": "new"}, {"inputs": ["a"]}]
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(ConfigError, match=f"{next(iter(option))}="):
        mcp(SERVERS, **option)


def test_reading_a_configuration_starts_and_loads_nothing():
    code = (
        f"import sys, threading, jupyter_agent.tools as t; t.mcp({SERVERS!a}); "
        "print('mcp' in sys.modules, threading.active_count())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False 1\n"
