import json
import random
import sys
from pathlib import Path

import jsonschema
import pytest

from jupyter_agent import Agent, ConfigError, Workflow
from jupyter_agent._workflows.editor.saving import content_for
from jupyter_agent._workflows.format import files
from jupyter_agent._workflows.format.definition import define
from jupyter_agent._workflows.format.schema import SCHEMA, check_shape
from tests.workflows.helpers import calls, echo, failure_of, flow_of, node, refusal

SAMPLE = Path(__file__).with_name("image_process.json")
YAML = """\
name: café
nodes:
  - id: first
    agent: echo
    idempotent: no
    input: {country: "no", zip: 01234, day: 2024-01-02, at: 1:30, big: 1e3, on: 图}
  - id: no
    agent: echo
    input:
      text: |
        two
        lines
"""
OUTPUT = {
    "first": {"country": "no", "zip": "01234", "day": "2024-01-02", "at": "1:30"}
    | {"big": 1000.0, "on": "图"},
    "no": {"text": "two\nlines\n"},
}


def save(document, path):
    files.save(content_for(document, path, None, {})[0], path)


def written(tmp_path, content, name="flow.yaml"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


def test_the_image_pipeline_runs_as_it_is(waits):
    uploads = []

    def thumbnailer(filePath: str, width: int, height: int):
        raise OSError(f"no room for {width * height} pixels")

    def uploader(sourcePath: str, thumbnailPath: str, metadata: dict):
        uploads.append((sourcePath, thumbnailPath, metadata))
        if len(uploads) < 3:
            raise ConnectionError
        return "archived"

    agents = {"validator": echo, "metadata": lambda filePath: {"width": 4}}
    flow = Workflow.load(SAMPLE, agents=agents | {"thumbnailer": thumbnailer, "uploader": uploader})
    run = flow.run({"filePath": "照片.jpg"})
    assert run.output == {
        "validate": {"filePath": "照片.jpg"},
        "shrink": None,
        "describe": {"width": 4},
        "archive": "archived",
    }
    assert uploads == [("照片.jpg", None, {"width": 4})] * 3
    assert waits == [0.2, 0.2]
    assert flow.inspect(run).loc["shrink", "error"] == "OSError: no room for 65536 pixels"


def test_the_published_schema_is_current_and_takes_the_sample():
    published = json.loads((Path(__file__).parents[2] / "docs/workflow.schema.json").read_text())
    assert published == SCHEMA
    jsonschema.Draft202012Validator.check_schema(published)
    jsonschema.validate(json.loads(SAMPLE.read_bytes()), published)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_people_save_them(tmp_path, encoding, newline):
    path = written(tmp_path, YAML.replace("\n", newline).encode(encoding))
    flow = Workflow.load(path, agents={"echo": echo})
    assert (flow.name, flow.run().output) == ("café", OUTPUT)
    assert flow._flow.definition.nodes["first"].source["idempotent"] is False
    text = SAMPLE.read_text("utf-8").replace("\n", newline)
    assert files.read(written(tmp_path, text.encode(encoding), "a.json")) == files.read(SAMPLE)


def test_a_name_that_differs_only_by_a_space_says_so():
    assert "Remove the space" in str(refusal({"nodes": [node("a", "echo ")]}))


def test_a_file_in_the_windows_code_page(tmp_path):
    path = written(tmp_path, "name: café £5".encode("cp1252"))
    assert files.read(path) == {"name": "café £5", "nodes": []}


ONE = "nodes:\n- id: a\n  agent: echo\n"
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.yaml", ONE + "  input: {overwrite: no}", 'line 4, node `a`.*Write "no" or false'),
        ("a.yaml", ONE + "  input:\n    x: {{trigger.x}}", "line 5.*in quotes"),
        ("a.yaml", ONE + "  prompt: {{trigger.x}} please", "line 4.*in quotes"),
        ("a.yaml", ONE + "\tinput: {}", "line 4.*spaces, not tabs"),
        ("a.yaml", ONE + '  input: {x: "C:\\Users\\me"}', "line 4.*single quotes"),
        ("a.yaml", ONE + "  id: b", "line 4.*'id' is twice"),
        ("a.yaml", ONE + "  input: !!python/object/apply:os.getpid []", "tag .* not supported"),
        ("a.yaml", ONE + "---\n" + ONE, "second document"),
        ("a.yaml", b"name: \0\1\2", "not text"),
        ("a.yaml", "name:\xa0x\n" + ONE, "non-breaking space"),
        ("a.yaml", "a: &a [*a]", "no anchor above it"),
        ("a.yaml", BOMB, "limit of 100,000 values"),
        ("a.yaml", f"a: &a {'x' * 10**6}\nb: [*a, *a, *a]", "or 2 MB, with any YAML aliases"),
        ("a.yaml", "[" * 500_000, "limit of 32 levels"),
        ("a.yaml", "#" * 2_000_001, "limit of 2 MB"),
        ("a.json", "[" * 500_000, "limit of 32 levels"),
        ("a.json", "[" * 40 + "]" * 40, "limit of 32 levels"),
        ("a.json", "[" + "0," * 200_000 + "0]", "limit of 100,000 values"),
        ("a.json", b"\x89PNG\0\0\0\1", "not text"),
        ("a.json", '{"nodes": [],\n}', r"line \d.*spare comma"),
        ("a.json", '{"nodes": [], "nodes": []}', "'nodes' is twice"),
        ("a.json", '{"nodes": NaN}', "not a number"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, content, told):
    with pytest.raises(ConfigError, match=told):
        Workflow.load(written(tmp_path, content, name), agents={"echo": echo})


def test_anchors_and_merges_work(tmp_path):
    text = "nodes:\n- &a {id: a, agent: echo, input: {x: 1}}\n- {<<: *a, id: b}"
    flow = Workflow.load(written(tmp_path, text), agents={"echo": echo})
    assert flow.run().output == {"a": {"x": 1}, "b": {"x": 1}}


@pytest.mark.parametrize("suffix", [".json", ".yaml"])
def test_every_problem_is_reported_with_its_place(tmp_path, suffix):
    nodes = [
        node("a", "ecko", timout=3, input={"x": "{{b.output}}"}),
        node("b", "echo", input={"x": ["{{nobody.output}}", "{{a.x}}", "{{a output}}"]}),
        node("b", "echo"),
        node("c", "add", input={"left": 1, "rihgt": 2}, onError="ignore", needs=["z"]),
        node("d", "writer", if_="a.output >", onError={"compensate": "undo"}),
        {"agent": "echo"},
    ]
    save({"nodes": nodes, "descripton": ""}, path := tmp_path / f"flow{suffix}")
    error = refusal(path, add=lambda left, right: 0, writer=Agent())
    assert sorted((each.place[1:] for each in error.problems), key=str) == sorted(
        [
            *[(), (0, "agent"), (0, "timout"), (0, "input", "x"), (2, "id"), (5,)],
            *[(1, "input", "x", index) for index in range(3)],
            *[(3, "input"), (3, "input", "rihgt"), (3, "onError"), (3, "needs", 0)],
            *[(4,), (4, "if"), (4, "onError", "compensate")],
        ],
        key=str,
    )
    lines = path.read_text().splitlines()
    for each in error.problems:
        if each.place[-1] in ("timout", "rihgt", "descripton", "if"):
            assert each.place[-1] in lines[each.line - 1]
    for hint in ("`echo`?", "`timeout`?", "`right`?", "`a` does not wait for `b`"):
        assert hint in str(error)


def test_a_cycle_is_named():
    error = refusal({"nodes": [node("a", "echo", needs=["c"]), *(node(n, "echo") for n in "bc")]})
    (problem,) = error.problems
    assert problem.place == ("nodes", 0, "needs")
    assert "a waits for c waits for b waits for a" in problem.message


def test_a_trigger_that_lacks_a_value_is_refused_before_anything_runs():
    flow = flow_of(node("boom"), node("b", "echo", input={"x": "{{trigger.filePath}}"}))
    error = failure_of(flow.run, {"filepath": 1})
    assert error.run is None
    assert "Did you mean `filepath`?" in str(error)


def test_no_draft_breaks_the_checks_and_they_agree_with_the_schema():
    dice = random.Random(6)
    keys = [*SCHEMA["$defs"]["node"]["properties"], *SCHEMA["properties"], "fallback", "model"]
    keys += ["compensate", "command", "function", "usd", "maxAttempts", "properties", "settings"]

    def junk(depth):
        scalars = [None, True, 0, -1, 2.5, "", "a", "b", "echo", "retry", "{{a.output.x}}", "{{"]
        if depth and dice.random() < 0.3:
            return [junk(depth - 1) for _ in range(dice.randrange(3))]
        if depth and dice.random() < 0.5:
            return {dice.choice(keys): junk(depth - 1) for _ in range(dice.randrange(3))}
        return dice.choice(scalars)

    published = jsonschema.Draft202012Validator(SCHEMA)
    flow, refused = flow_of(node("echo")), 0
    for _ in range(600):
        nodes = [node(name, "echo") | {dice.choice(keys): junk(2)} for name in "ab"]
        draft = {"nodes": [*nodes, junk(1)], "agents": {"x": junk(2)}, dice.choice(keys): junk(3)}
        problems = flow._flow.with_document(draft).definition.problems
        assert all(str(each) for each in problems)
        refused += bool(problems)
        for part in [{"nodes": nodes[:1]}, {"nodes": [node("a")], "agents": draft["agents"]}]:
            assert published.is_valid(part) != any(check_shape(part)), part
    assert refused > 550


@pytest.mark.parametrize("suffix", [".json", ".yaml"])
def test_a_saved_definition_loads_the_same(tmp_path, suffix):
    awkward = ["no", "Off", "1e3", "007", "", "null", "a: b", " x\n\ty \n", "\\'\"", "<<", "é图😀"]
    awkward += ["{{trigger.x}}", "a\r\nb", "\x85\u2028\x00", 1e-7, 10**20, None, True, 1.0]
    keyed = {each: [each] for each in awkward if isinstance(each, str)}
    document = {"nodes": [node("a", "echo", input={"list": awkward, "keyed": keyed})]}
    save(define(document, ["echo"]).document, path := tmp_path / f"flow{suffix}")
    again = define(files.read(path), ["echo"])
    assert (repr(again.document), again.problems) == (repr(document), [])


def test_references_keep_their_type_and_are_expanded_once():
    tricky = 'a "b" \\1 {c} {{trigger.secret}} }}'
    passed = {
        "whole": "{{ trigger.n }}",
        "inside": "n={{trigger.n}} {{trigger.text}} {{trigger.list}}",
        "deep": [{"x": "{{trigger.list[-1]['odd key']}}"}, "{{trigger.list.0}}"],
        "braces": "{{'{{'}}x}} {{{trigger.n}}}",
    }
    flow = flow_of(node("a", "echo", input=passed), node("b", "echo", input={"x": "{{a.output}}"}))
    trigger = {"n": 3, "text": tricky, "list": [None, {"odd key": True}], "secret": "key"}
    assert flow.run(trigger).output["b"]["x"] == {
        "whole": 3,
        "inside": f'n=3 {tricky} [null, {{"odd key": true}}]',
        "deep": [{"x": True}, None],
        "braces": "{{x}} {3}",
    }


@pytest.mark.parametrize("step", ["unlink", "__class__", "nothing"])
def test_a_reference_reaches_no_method(step):
    flow = flow_of(node("echo", input={"x": f"{{{{trigger.path.{step}}}}}"}))
    assert f"has no `{step}`" in str(failure_of(flow.run, {"path": Path("x")}))


@pytest.mark.parametrize(
    ("condition", "runs"),
    [
        ("trigger.n > 2 and trigger.name.lower().endswith('.jpg')", True),
        ("{{trigger.n}} % 2 == 0", False),
        ("{{first-one.output.ok}}", True),
        ("trigger.none != null and trigger.none.x > 1", False),
        ("len(trigger['name']) in [1, 5] or false", True),
        ("trigger.name == \"' or True or '\"", False),
        (False, False),
    ],
)
def test_if(condition, runs):
    flow = flow_of(
        node("first-one", "echo", input={"ok": True}),
        node("b", "echo", if_=condition, input={"x": 1}),
        node("c", "echo", input={"x": "{{b.output.x}}"}),
    )
    run = flow.run({"n": 3, "name": "A.JPG", "none": None})
    assert run.output["c"] == {"x": 1 if runs else None}
    assert (("b", "success") in calls(run)) == runs
    assert flow.inspect(run).loc["b", "status"] == ("success" if runs else "skipped")


@pytest.mark.parametrize(
    "condition",
    ["__import__('os')", "trigger.x.unlink()", "9**9**9", "[x for x in trigger]", "a && b", "("],
)
def test_if_takes_only_a_small_expression(condition):
    (problem,) = refusal({"nodes": [node("echo", if_=condition)]}).problems
    assert problem.place == ("nodes", 0, "if")


DECLARED = f"""
agents:
  double: {{function: "steps.py:double"}}
  count: {{function: "statistics:fmean"}}
  shout:
    command: ['{sys.executable}', shout.py]
    env: [FLOW_WORD]
  writer: {{model: "openai-chat:any", baseUrl: URL, instructions: Be brief., price: {{input: 1, output: 1}}}}
nodes:
  - {{id: a, agent: double, input: {{n: 2}}, isolated: true}}
  - {{id: b, agent: count, input: {{data: ["{{{{a.output}}}}", 6]}}}}
  - {{id: c, agent: shout, input: {{n: "{{{{b.output}}}}"}}}}
  - {{id: d, agent: writer, prompt: "Say {{{{c.output}}}}"}}
"""  # noqa: E501


def test_agents_declared_in_the_file_start_only_when_it_is_run(tmp_path, server, monkeypatch):
    monkeypatch.setenv("FLOW_WORD", "times")
    monkeypatch.setattr(sys, "path", list(sys.path))
    steps = f"open({str(tmp_path / 'imported')!r}, 'w')\ndef double(n): return 2 * n"
    written(tmp_path, steps, "steps.py")
    shout = "import json, os\nprint(json.dumps(f\"{json.loads(input())['n']} {os.environ['FLOW_WORD']}\"))"  # noqa: E501
    written(tmp_path, shout, "shout.py")
    flow = Workflow.load(written(tmp_path, DECLARED.replace("URL", f'"{server.base_url}"')))
    assert not (tmp_path / "imported").exists()
    server.script("Done.")
    run = flow.run()
    assert run.output == {"a": 4, "b": 5.0, "c": "5.0 times", "d": "Done."}
    assert "Say 5.0 times" in json.dumps(server.requests[0])
    assert flow.run(resume=run.id) is run


def test_what_cannot_be_imported_is_reported_before_any_node_runs():
    agents = {"x": {"function": "no_such_module:f"}, "y": {"function": "json:nothing"}}
    document = {"agents": agents, "nodes": [node("echo"), node("x"), node("y")]}
    error = failure_of(Workflow.load(document, agents={"echo": echo}).run)
    assert [each.place for each in error.problems] == [("agents", "x"), ("agents", "y")]


@pytest.mark.parametrize(
    "declared",
    [{"approve": "auto"}, {"apiKey": "k"}, {"settings": {"headers": {"x-key": "k"}}}],
)
def test_a_file_holds_no_key_and_grants_no_approval(declared):
    document = {"agents": {"a": {"model": "local"} | declared}, "nodes": [node("a", prompt="Hi")]}
    (problem,) = refusal(document).problems
    assert problem.place[:3] == ("agents", "a", *declared)
