#!/usr/bin/env python3
"""Runs hone against a real llama.cpp server, and compares its token counts with the server's own.

It tests the protocol, for single replies and for an episode: so small a model writes no kernel. The default model is
converted from HuggingFaceTB/SmolLM2-360M-Instruct (Apache 2.0), which takes
`pip install gguf huggingface_hub safetensors ml_dtypes`.
The server comes with `micromamba create -p DIR -c conda-forge llama.cpp`.
"""

import argparse
import itertools
import json
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYER_PARTS = {
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{part}_proj": f"attn_{part}" for part in "qkv"},
    **{f"mlp.{part}_proj": f"ffn_{part}" for part in ("gate", "up", "down")},
}


def convert(repository: str, target: Path) -> None:
    import gguf
    import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    config, tokenizer, chat = (
        json.loads(Path(hf_hub_download(repository, f"{name}.json")).read_text())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    out = gguf.GGUFWriter(target, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(vocabulary)
    out.add_token_types([gguf.TokenType.CONTROL if word in special else gguf.TokenType.NORMAL for word in vocabulary])
    out.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_chat_template(chat["chat_template"])

    names = {"model.embed_tokens": "token_embd", "model.norm": "output_norm"}
    for layer in range(config["num_hidden_layers"]):
        names |= {f"model.layers.{layer}.{old}": f"blk.{layer}.{new}" for old, new in LAYER_PARTS.items()}
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, weights in load_file(hf_hub_download(repository, "model.safetensors")).items():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
            weights = weights.reshape(-1, 2, half, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        out.add_tensor(
            names[name.removesuffix(".weight")] + ".weight", weights.astype("f2" if weights.ndim > 1 else "f4")
        )
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def counters(url: str) -> dict[str, float]:
    for _ in range(600):
        try:
            with urllib.request.urlopen(url + "/metrics") as reply:
                return {name: float(n) for name, n in re.findall(r"^llamacpp:(\w+) (\S+)", reply.read().decode(), re.M)}
        except OSError:
            time.sleep(0.2)
    raise SystemExit("the server did not start")


def hone(folder: Path, *arguments: str):
    command = [ROOT / "build/hone", *arguments, "--json"]
    return json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)


def check_run(url: str, folder: Path, attempts: int, **model: object) -> None:
    before = counters(url)
    model |= {"url": url + "/v1", "model": "small", "max_tokens": 200}
    settings = {"problem": str(ROOT / "tests/problems/square"), "sweep": 0, "episode": {"calls": 4}}
    (folder / "config.yaml").write_text(json.dumps(settings | {"models": [model]}))
    run = hone(folder, "run", "--attempts", str(attempts))
    tokens, served = run["tokens"], {name: count - before[name] for name, count in counters(url).items()}
    print(f"outcomes: {run['outcomes']}\nhone counted {tokens}")
    print(f"the server read {served['prompt_tokens_total']:.0f} and wrote {served['tokens_predicted_total']:.0f}")
    assert sum(run["outcomes"].values()) == attempts
    assert not {"model_error", "interrupted"} & set(run["outcomes"])
    assert tokens["input"] - tokens["cached"] == served["prompt_tokens_total"]
    assert tokens["output"] == served["tokens_predicted_total"]


def check_episode(url: str, folder: Path) -> None:
    # So small a model writes well-formed calls only under the server's grammar.
    check_run(url, folder, 1, extra={"tool_choice": "required", "parallel_tool_calls": False, "temperature": 0})
    episode = hone(folder, "episode", "show", "1")
    rounds = episode["rounds"]
    calls = [call for message in rounds for call in message["calls"]]
    for call in calls:
        print(call["tool"], call["arguments"], call["effect"])
    print("ending:", episode["ending"])
    assert episode["ending"] in ("finished", "its 4 calls were used")
    assert len(rounds) > 1
    assert any(call["effect"] not in ("failed", "refused") for call in calls)
    for earlier, later in itertools.pairwise(rounds):
        assert later["tokens"]["cached"] >= earlier["tokens"]["input"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--model", type=Path, help="a GGUF file whose chat template has tools")
    parser.add_argument("--attempts", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, socket.socket() as free:
        model = arguments.model or Path(name) / "model.gguf"
        if not arguments.model:
            convert("HuggingFaceTB/SmolLM2-360M-Instruct", model)
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
        free.close()
        command = [arguments.server, "-m", model, "--host", "127.0.0.1", "--port", port, "-c", "8192", "--metrics"]
        if not arguments.model:
            command += ["--chat-template-file", Path(__file__).with_name("tools.jinja")]
        with subprocess.Popen([*command, "--parallel", "1", "--log-disable"]) as server:
            try:
                check_episode(f"http://127.0.0.1:{port}", Path(name))
                check_run(f"http://127.0.0.1:{port}", Path(name), arguments.attempts, tools=False)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
