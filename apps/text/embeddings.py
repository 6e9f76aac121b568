"""Sentence embeddings from a transformer in ONNX format, without PyTorch."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointproc.apps.text import DEFAULT_EMBEDDINGS
from pointproc.apps.text.tokens import URL_PATTERN, USER_PATTERN, Texts, as_texts
from pointproc.utils.errors import InputError
from pointproc.utils.extras import require
from pointproc.utils.progress import track

MAX_TOKENS = 128
_BATCH = 64


def embed(texts: Texts, model: str) -> NDArray[np.float32]:
    """A unit vector for each text, without its links and user names: the mean of the model's token vectors."""
    tokenizer, session = _open(model)
    plain = as_texts(texts).str.replace_all(f"{URL_PATTERN}|{USER_PATTERN}", "").str.strip_chars()
    ids = [encoding.ids for encoding in tokenizer.encode_batch(plain.to_list())]
    lengths = np.array([len(text) for text in ids])
    # A batch holds texts of one length: nothing is padded, so no text's vector depends on the others.
    groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths[lengths > 0])]
    batches = [group[start : start + _BATCH] for group in groups for start in range(0, len(group), _BATCH)]
    vectors = np.zeros((len(ids), _run(session, np.zeros((1, 1), np.int64)).shape[1]), np.float32)
    for batch in track(batches, "embedding", len(batches)):
        vectors[batch] = _run(session, np.array([ids[row] for row in batch], np.int64))
    return vectors


def _run(session: Any, ids: NDArray[np.int64]) -> NDArray[np.float32]:
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    output = session.run(None, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()})[0]
    if output.shape[:-1] != ids.shape:
        raise InputError(
            f"An embedding model must give a vector for each token, but this one gives the shape {output.shape} for "
            f"tokens of shape {ids.shape}. Use an export for feature extraction, such as {DEFAULT_EMBEDDINGS}."
        )
    mean = output.mean(axis=1)
    unit: NDArray[np.float32] = mean / np.linalg.norm(mean, axis=1, keepdims=True)
    return unit


@lru_cache(maxsize=2)
def _open(model: str) -> tuple[Any, Any]:
    runtime, tokenizers = require("onnxruntime", "embeddings"), require("tokenizers", "embeddings")
    tokenizer = tokenizers.Tokenizer.from_file(_fetch(model, "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
    weights = _fetch(model, "model.onnx" if Path(model, "model.onnx").is_file() else "onnx/model.onnx")
    try:
        session = runtime.InferenceSession(weights, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise InputError(f"{weights} is not a usable ONNX model: {error}") from error
    return tokenizer.compile(), session


def _fetch(model: str, name: str) -> str:
    expected = "An embedding model is a folder or a Hugging Face name, with tokenizer.json and onnx/model.onnx"
    if Path(model).is_dir():
        if not Path(model, name).is_file():
            raise FileNotFoundError(f"The folder {model} has no {name}. {expected}.")
        return str(Path(model, name))
    hub = require("huggingface_hub", "embeddings")
    try:
        return str(hub.hf_hub_download(model, name))
    except (OSError, ValueError, hub.errors.EntryNotFoundError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise OSError(
            f"Could not get {name} of {model!r} ({cause}). {expected}, such as {DEFAULT_EMBEDDINGS}."
        ) from error
