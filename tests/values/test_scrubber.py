"""The scrubber itself, and what it finds in code."""

import html
import json
import logging
import random
from dataclasses import dataclass
from urllib.parse import quote, quote_plus

import pandas as pd
import pydantic
import pytest

from jupyter_agent import ConfigError
from jupyter_agent._core.text import clip
from jupyter_agent._values.copies import scrub_data
from jupyter_agent._values.credentials import in_command_line
from jupyter_agent._values.secrets import Stream, register, register_keys, scrub, scrub_error
from jupyter_agent._values.source import scrub_source
from jupyter_agent.tools import mcp

KEY = "sk-proj-Zq7Lm2Xv9Rt4Bn6Kp1Wd8Hs3Jf5Gc0YaUe7Oi2Tx9Nb4Mk6Vz1s"
ODD = "p@ss/w'o\"rd\\ é&<1>"


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("GROQ_API_KEY", KEY, KEY),
        ("PLAIN_NAME", KEY, KEY),
        ("PGPASSWORD", "hunter2", "hunter2"),
        ("NGROK_AUTHTOKEN", "correct-horse-battery", "correct-horse-battery"),
        ("DATABASE_URL", "postgresql://ana:s3%40cret@db/sales", "s3@cret"),
        ("STORAGE", "AccountName=a;AccountKey=Zm9vYmFy9==;Suffix=b", "Zm9vYmFy9=="),
        ("SLACK_WEBHOOK_URL", "https://h.invalid/T1/a1B2c3D4e5F6g7H8", "a1B2c3D4e5F6g7H8"),
        ("AUTHORIZATION", "Bearer abc123def", "abc123def"),
    ],
)
def test_the_environment_is_followed_and_remembered(monkeypatch, name, value, secret):
    assert scrub(secret) == secret
    monkeypatch.setenv(name, value)
    assert scrub(f"({secret})") == "(<hidden>)"
    monkeypatch.delenv(name)
    assert scrub(secret) == "<hidden>"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", "k"),
        ("OPENAI_API_KEY", "ollama"),
        ("OPENAI_API_KEY", "EMPTY"),
        ("OPENAI_API_KEY", "not-needed"),
        ("DB_PASSWORD", "postgres"),
        ("USE_AUTH", "true"),
        ("MAX_TOKEN", "128000"),
        ("PWD", "/home/ana/project2"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/gcp/account1.json"),
        ("AUTH_URL", "https://login.invalid/v2"),
        ("SORT_KEY", "transaction_date"),
        ("S3_KEY", "exports/sales_2024.csv"),
        ("AUTH_PORT_80_TCP_ADDR", "10.100.200.12"),
        ("GITHUB_SHA", "0123456789abcdef0123456789abcdef01234567"),
    ],
)
def test_ordinary_data_is_left_alone(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    text = f"It said {value}, and {{'a': '{value}'}}."
    assert scrub(text) is text


def test_a_short_password_is_not_cut_out_of_a_longer_word(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "abc123")
    assert scrub("abc1234 xabc123 abc123.") == "abc1234 xabc123 <hidden>."


def test_a_password_that_is_a_word_is_hidden_where_it_is_labelled(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "postgres")
    said = scrub("{'DB_PASSWORD': 'postgres'} DB_PASSWORD=postgres postgres://postgres:postgres@db")
    assert (
        said == "{'DB_PASSWORD': '<hidden>'} DB_PASSWORD=<hidden> postgres://postgres:<hidden>@db"
    )


def test_only_its_own_errors_lose_all_that_a_tool_was_given():
    own = register({"HOST": "db-7.internal", "DATA": "/srv/data", "MODE": "test", "TZ": "UTC"})
    text = "db-7.internal /srv/data test latest UTC"
    assert scrub(text) == text
    assert scrub_error(text, own) == "<hidden> <hidden> <hidden> latest UTC"


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
        lambda text: repr(text)[1:-1],
        lambda text: json.dumps(repr(text)[1:-1])[1:-1],
        lambda text: repr(text.encode())[2:-1],
        quote,
        quote_plus,
        html.escape,
    ],
)
def test_escaped_forms(spell):
    register_keys(ODD)
    assert scrub(f"[{spell(ODD)}]") == "[<hidden>]"


def test_a_key_that_something_else_cut_short():
    register_keys(KEY)
    assert scrub(f"{KEY[:30]}... and …{KEY[-20:]}") == "<hidden>... and …<hidden>"
    assert "Zq7" not in scrub(clip(KEY + "." * 1000, 40))
    assert scrub("Keys start with sk-proj-...") == "Keys start with sk-proj-..."


def test_a_stream_gives_the_same_text_wherever_it_is_cut():
    register_keys(KEY, ODD)
    register({"DB_PASSWORD": "postgres"})
    text = f"s sk-pro {KEY}{KEY} is {ODD}, {json.dumps(ODD)} {KEY} postgres "
    text += "DB_PASSWORD = 'postgres' DB_PASSWORD=postgresql //ana:postgres@db sk-"
    assert scrub(text).count("postgres") == 2
    chance = random.Random(0)
    for _ in range(300):
        edges = sorted(chance.sample(range(len(text)), chance.choice([1, 5, 40, len(text)])))
        stream = Stream()
        pieces = [text[a:b] for a, b in zip([0, *edges], [*edges, None], strict=True)]
        assert "".join(map(stream.feed, pieces)) + stream.close() == scrub(text)
    assert Stream().feed("Nothing here. ") == "Nothing here. "
    stream = Stream()
    assert (stream.feed(KEY[:6]), stream.close()) == ("", KEY[:6])
    assert stream.feed(f"{KEY[6:]}.") == "<hidden>."


def test_data_is_copied_only_where_it_holds_a_secret():
    @dataclass(frozen=True)
    class Login:
        key: str

    class Account(pydantic.BaseModel):
        key: str

    register_keys(KEY)
    plain, loop = [1, {"a": "b"}, pd.DataFrame({"a": ["b"]})], [KEY]
    loop.append(loop)
    frame = pd.DataFrame({"n": [1, 2], KEY: ["a", KEY], "deep": [[KEY], None]}, index=[KEY, "b"])
    for value in (Login(KEY), Account(key=KEY), {KEY: 1}, {KEY}, KEY.encode(), loop, OSError(KEY)):
        assert "Zq7" not in repr(scrub_data([value])) and KEY in repr(value)
    assert "Zq7" not in scrub_data(frame).to_csv() and frame.to_csv().count(KEY) == 4
    assert scrub_data(frame)["n"].tolist() == [1, 2]
    assert scrub_data(plain) is plain


@pytest.mark.parametrize("last", [{"a": [KEY]}, {KEY: 1}, pd.DataFrame({"a": ["b"] * 99 + [KEY]})])
def test_a_key_at_the_end_of_long_data(last):
    register_keys(KEY)
    rows = [{"n": n, "text": str(n)} for n in range(500)]
    assert scrub_data(rows) is rows
    *same, clean = scrub_data([*rows, last])
    assert same == rows and "<hidden>" in repr(clean) and "Zq7" not in repr(clean)


def test_our_errors_and_logs(caplog):
    register_keys(KEY)
    assert repr(ConfigError(f"Bad {KEY}.")) == "ConfigError('Bad <hidden>.')"
    logging.getLogger("jupyter_agent").error("%s failed", KEY, exc_info=OSError(KEY))
    assert "<hidden> failed" in caplog.text and "OSError: <hidden>" in caplog.text


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "server", "args": ["--token", "a1B2c3D4e5F6g7H8"]},
        {"command": "server", "env": {"SERVICE_TOKEN": "a1B2c3D4e5F6g7H8"}},
        {"url": "http://127.0.0.1:1/a1B2c3D4e5F6g7H8/mcp"},
        {"url": "http://127.0.0.1:1/mcp?api_key=a1B2c3D4e5F6g7H8"},
        {"url": "http://127.0.0.1:1/mcp", "headers": {"Authorization": "Bearer a1B2c3D4e5F6g7H8"}},
    ],
)
def test_an_mcp_servers_key_is_hidden_everywhere(entry):
    mcp({"mcpServers": {"docs": entry}})
    assert scrub("server, mcp, a1B2c3D4e5F6g7H8") == "server, mcp, <hidden>"


def test_a_command_line():
    words = ["-y", "@scope/server@1.2.3", "--token", "abc123", "--api-key=def456", "--port", "80"]
    words += ["-H", "Authorization: Bearer ghi789", "postgres://a:jkl012@db/x", KEY, "/srv/data"]
    found = {value for _, value in in_command_line(words)}
    assert found == {"abc123", "def456", "ghi789", "jkl012", KEY}


@pytest.mark.parametrize(
    "code",
    [
        "connect(user='ana', passw='tiger')",
        "db_passwd = 'tiger'",
        "dbpass = r'tiger'",
        "user, password = 'ana', 'tiger'",
        "password: str = 'tiger'",
        'password = """one\ntiger"""',
        "password = 'it\\'s tiger'",
        "password = SecretStr('tiger')",
        "get(url, auth=('ana', 'tiger'))",
        "get(url, auth=(user, 'tiger'))",
        "get(url, auth=(name(), 'tiger'))",
        "session.auth = [\n    'ana',\n    'tiger',\n]",
        "{'auth': ('ana', 'tiger')}",
        "get(url, auth=HTTPBasicAuth('ana', 'tiger'))",
        "smtp.login('ana', 'tiger')",
        "os.environ['DB_PASS'] = 'tiger'",
        "os.environ.setdefault('API_KEY', 'tiger')",
        "reader.option('password', 'tiger')",
        "connect('host=db password=tiger')",
        "get('https://a.invalid/?passw=tiger&b=1')",
        "%env DB_PASSWORD=tiger",
        "%env DB_PASSWORD tiger",
        "!curl -u ana:tiger https://a.invalid",
        "!curl -H 'Authorization: Bearer tiger' https://a.invalid",
        "!mysql -u ana -ptiger",
        "!tool --password tiger",
        "# password: tiger",
        "OperationalError: refused for user=ana password=tiger",
        "    connect(password='tiger…",
    ],
)
def test_passwords_in_code(code):
    clean, _ = scrub_source(code)
    assert "tiger" not in clean and "<hidden>" in clean


@pytest.mark.parametrize(
    "code",
    [
        "sorted(names, key=len)",
        "get(url, auth=(user, secret))",
        "df[df.key == 'north']",
        "df = df[['password', 'name']]",
        "key = ['region', 'year']",
        "passengers = ['ana', 'bo']",
        "max_tokens = 4096",
        "eos_token = 50256",
        "pd.DataFrame({'key1': ['a', 'b']})",
        "key, name = 'region', 'north'",
        "password = os.environ['DB_PASSWORD']",
        "if token:\n    print('ok')",
        "KeyError: 'region'",
    ],
)
def test_other_code_stays(code):
    assert scrub_source(code) == (code, [])
