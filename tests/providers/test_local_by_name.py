"""`local:OWNER/REPO`, on a made-up model of a few bytes."""

import json

import jinja2
import numpy as np
import pytest

from jupyter_agent._core.errors import ConfigError
from jupyter_agent._providers.local.server import find_source
from jupyter_agent._providers.local.templates import mended, template_of

gguf = pytest.importorskip("gguf")
fetching = pytest.importorskip("jupyter_agent._providers.local.fetch")

TEMPLATE = "Use <tool_call>.{% for m in messages %}[{{ m.role }}:{{ m.content }}]{% endfor %}"
SIZES = "hidden_size intermediate_size vocab_size max_position_embeddings rope_theta rms_norm_eps"
CONFIG = dict.fromkeys(SIZES.split(), 32) | {
    "model_type": "smollm3",
    **dict.fromkeys(("num_hidden_layers", "num_attention_heads", "num_key_value_heads"), 1),
}


def shard(name, shape):
    data = np.full(shape, 0x3F80, np.uint16).tobytes()  # ones
    entry = {"dtype": "BF16", "shape": shape, "data_offsets": [0, len(data)]}
    header = json.dumps({name: entry}).encode()
    return len(header).to_bytes(8, "little") + header + data


def fetch(folder, monkeypatch, config, asked):
    tokenizer = {"model": {"vocab": {"a": 0}, "merges": ["a a"]}, "added_tokens": []}
    index = {"weight_map": {"embedding": "1.safetensors", "norm": "2.safetensors"}}
    files = {"config.json": config, "tokenizer.json": tokenizer, "tokenizer_config.json": {"a": 1}}
    files = {name: json.dumps(each).encode() for name, each in files.items()} | {
        "model.safetensors.index.json": json.dumps(index).encode(),
        "chat_template.jinja": TEMPLATE.encode(),
        "1.safetensors": shard("model.embed_tokens.weight", [2, 32]),
        "2.safetensors": shard("model.norm.weight", [32]),
    }

    def download(repo, name, revision, report):
        asked.append(name)
        (folder / name).write_bytes(files[name])
        return folder / name

    monkeypatch.setattr(fetching, "_download", download)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    source = find_source("owner/repo")
    return fetching.fetch(source.path, source.repo, "", None, lambda *_: None)


def test_shards_become_one_file_whose_template_shows_earlier_calls(tmp_path, monkeypatch):
    path = fetch(tmp_path, monkeypatch, CONFIG, [])
    tensors = gguf.GGUFReader(path).tensors
    assert [each.name for each in tensors] == ["token_embd.weight", "output_norm.weight"]
    assert np.allclose(gguf.dequantize(tensors[0].data, tensors[0].tensor_type), 1, atol=0.01)

    call = {"function": {"name": "add", "arguments": {"a": 1}}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "2"}]
    assert jinja2.Template(mended(template_of(path))).render(messages=messages) == (
        'Use <tool_call>.[assistant:<tool_call>\n{"name": "add", "arguments": {"a": 1}}\n'
        "</tool_call>][tool:<tool_response>\n2\n</tool_response>]"
    )
    assert mended(f"{TEMPLATE}{{{{ m.tool_calls }}}}") == ""


@pytest.mark.parametrize("other", [{"model_type": "gpt2"}, {"layer_types": ["mamba"]}])
def test_another_kind_of_model_is_refused_before_its_weights_come(tmp_path, monkeypatch, other):
    with pytest.raises(ValueError, match="only SmolLM3"):
        fetch(tmp_path, monkeypatch, CONFIG | other, asked := [])
    assert asked == ["config.json"]


@pytest.mark.parametrize("name", ["qwen3", "../owner/repo", "owner/repo/more"])
def test_a_name_that_is_no_model(name):
    with pytest.raises(ConfigError, match="names no model"):
        find_source(name)
