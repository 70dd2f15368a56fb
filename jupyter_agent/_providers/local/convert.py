"""Converts a model from bfloat16 safetensors to an 8-bit GGUF file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from ..._core.model import ReportProgress

_FAMILIES = {"granitemoehybrid": ("granite", "dbrx"), "smollm3": ("smollm3", "smaug-bpe")}
"""By `model_type`, llama.cpp's names for the architecture and the pre-tokenizer."""

_Q8 = gguf.GGMLQuantizationType.Q8_0
_ROWS_AT_ONCE = 2048  # bounds the memory that the embedding table needs as floats

Bits = NDArray[np.uint16]


def family(config: dict[str, Any]) -> tuple[str, str]:
    """Raises ValueError for a model that would not run, or would run wrongly."""
    layers = set(config.get("layer_types") or ())
    is_plain = layers <= {"attention", "full_attention"} and not config.get("num_local_experts")
    if config.get("model_type") not in _FAMILIES or not is_plain or config.get("rope_scaling"):
        raise ValueError("only SmolLM3 and dense Granite 4 models can be converted")
    return _FAMILIES[config["model_type"]]


def convert(folder: Path, shards: list[Path], target: Path, report: ReportProgress) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    architecture, splitting = family(config)
    writer = gguf.GGUFWriter(target, architecture)
    _add_shape(writer, config)
    _add_tokenizer(writer, folder, splitting)
    weights = {name: bits for each in shards for name, bits in _read_safetensors(each).items()}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    done, total = 0, sum(bits.size for bits in weights.values())
    for name, bits in _as_llama(weights, config):
        report(done, total, "Converting the model, which is needed only once")
        known = names.get_name(name, try_suffixes=(".weight",))
        if known is None:
            raise ValueError(f"the tensor {name} is not a known one")
        if bits.ndim == 1:
            writer.add_tensor(known, _floats(bits))
        else:
            blocks = np.split(bits, range(_ROWS_AT_ONCE, len(bits), _ROWS_AT_ONCE))
            quantized = np.concatenate([gguf.quantize(_floats(rows), _Q8) for rows in blocks])
            writer.add_tensor(known, quantized, raw_dtype=_Q8)
        done += bits.size
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if writer.arch == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, splitting: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {i: (text, gguf.TokenType.NORMAL) for text, i in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        # Control tokens are hidden from the output, so the tags of a tool call must not be such.
        control = added["special"] or added["content"].startswith("<|")
        kind = gguf.TokenType.CONTROL if control else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[i] for i in range(len(tokens))), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(texts)
    writer.add_token_types([int(kind) for kind in kinds])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def _read_safetensors(path: Path) -> dict[str, Bits]:
    """Mapped as raw bits, since NumPy has no bfloat16."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()
    header.pop("__metadata__", None)
    if any(entry["dtype"] != "BF16" for entry in header.values()):
        raise ValueError("the weights are not bfloat16")
    return {
        name: np.memmap(path, np.uint16, "r", start + e["data_offsets"][0], tuple(e["shape"]))
        for name, e in header.items()
    }


def _as_llama(weights: dict[str, Bits], config: dict[str, Any]) -> Iterator[tuple[str, Bits]]:
    while weights:
        name = next(iter(weights))
        bits = weights.pop(name)  # unmapped once it is converted
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring pairs of a head, and transformers its two halves.
            heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
            halves = bits.reshape(heads, 2, -1, bits.shape[1])
            yield name, halves.swapaxes(1, 2).reshape(bits.shape)
        elif "shared_mlp.input_linear" in name:
            gate, up = np.split(bits, 2)
            yield name.replace("shared_mlp.input_linear", "mlp.gate_proj"), gate
            yield name.replace("shared_mlp.input_linear", "mlp.up_proj"), up
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), bits


def _floats(bits: Bits) -> NDArray[np.float32]:
    """A bfloat16 is the upper half of a float32."""
    return (bits.astype(np.uint32) << 16).view(np.float32)
