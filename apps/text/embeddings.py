"""Sentence embeddings from a transformer in ONNX format, without PyTorch."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pointproc.apps.text import DEFAULT_EMBEDDINGS
from pointproc.apps.text.tokens import URL_PATTERN, USER_PATTERN, Texts, as_texts
from pointproc.utils import checks
from pointproc.utils.codec import State, saved_as
from pointproc.utils.errors import InputError
from pointproc.utils.extras import require
from pointproc.utils.progress import track

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

Vectors = NDArray[np.float32]
_Tokenize = Callable[[list[str]], list[list[int]]]
MAX_TOKENS = 128
_BATCH = 64

# From vectors[text, token] to one for each text, up to its length. The names are those of sentence-transformers.
_POOLINGS: dict[str, Callable[[Vectors], Vectors]] = {
    "mean": lambda vectors: vectors.mean(axis=1),
    "mean_sqrt_len_tokens": lambda vectors: vectors.mean(axis=1),
    "weightedmean": lambda vectors: np.arange(1, vectors.shape[1] + 1, dtype=np.float32) @ vectors,
    "max": lambda vectors: vectors.max(axis=1),
    "cls": lambda vectors: vectors[:, 0],
    "lasttoken": lambda vectors: vectors[:, -1],
}
# Configurations may spell the pooling as one flag for each: pooling_mode_cls_token and so on.
_FLAG = "pooling_mode_"
_FLAGGED_POOLINGS = {
    "cls_token": "cls",
    "mean_tokens": "mean",
    "max_tokens": "max",
    "weightedmean_tokens": "weightedmean",
}


@saved_as("text.EmbeddingModel", name="name", pooling="pooling")
@dataclass(frozen=True)
class EmbeddingModel:
    """A model by its Hugging Face name or folder, and how its token vectors make one for a text."""

    name: str
    pooling: str

    def __post_init__(self) -> None:
        checks.one_of(f"The pooling of {self.name}", self.pooling, tuple(_POOLINGS))

    @classmethod
    def named(cls, name: str) -> EmbeddingModel:
        """The model with the pooling that it declares, or else the mean."""
        _open(name)  # a model that cannot be had is not one that declares nothing
        return cls(name, _declared_pooling(name))

    def embed(self, texts: Texts) -> Vectors:
        """A unit vector for each text, without its links and user names."""
        tokenize, session = _open(self.name)
        plain = as_texts(texts).str.replace_all(f"{URL_PATTERN}|{USER_PATTERN}", "").str.strip_chars()
        ids = tokenize(plain.to_list())
        lengths = np.array([len(text) for text in ids])
        # A batch holds texts of one length: nothing is padded, so no text's vector depends on the others.
        groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths[lengths > 0])]
        batches = [group[start : start + _BATCH] for group in groups for start in range(0, len(group), _BATCH)]
        width = _token_vectors(session, np.zeros((1, 1), np.int64)).shape[-1]
        vectors = np.zeros((len(ids), width), np.float32)
        for batch in track(batches, "embedding", len(batches)):
            pooled = _POOLINGS[self.pooling](_token_vectors(session, np.array([ids[row] for row in batch], np.int64)))
            vectors[batch] = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
        return vectors


@lru_cache(maxsize=2)
def _declared_pooling(model: str) -> str:
    """The pooling in the files that sentence-transformers saves. Refuses steps that the ONNX graph does not hold."""
    folder = "1_Pooling"
    for module in _configuration(model, "modules.json", list):
        match module:
            case {"type": str(name), "path": str(path)} if name.endswith(".Pooling"):
                folder = path
            case {"type": str(name)} if name.endswith((".Transformer", ".Normalize")):
                continue
            case _:
                raise InputError(
                    f"{model} has a module that pointproc does not run, so its vectors would be wrong: {module}. "
                    f"Use a model of only a transformer and pooling, such as {DEFAULT_EMBEDDINGS}."
                )
    settings = _configuration(model, f"{folder}/config.json", dict)
    flags = [key.removeprefix(_FLAG) for key, is_set in settings.items() if key.startswith(_FLAG) and is_set]
    modes = settings.get("pooling_mode") or [_FLAGGED_POOLINGS.get(flag, flag) for flag in flags] or "mean"
    return " and ".join(map(str, modes)) if isinstance(modes, list) else str(modes)


def _configuration(model: str, name: str, kind: type) -> State:
    """The list or dict in one of the model's JSON files, which is empty if there is no such file."""
    try:
        content = json.loads(Path(_fetch(model, name)).read_bytes())
    except FileNotFoundError:
        return kind()
    except ValueError as error:
        raise InputError(f"The {name} of {model} is not JSON: {error}") from error
    if not isinstance(content, kind):
        raise InputError(f"The {name} of {model} is not as sentence-transformers writes it.")
    return content


def _token_vectors(session: InferenceSession, ids: NDArray[np.int64]) -> Vectors:
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    output: Vectors = session.run(None, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()})[0]
    if output.shape[:-1] != ids.shape:
        raise InputError(
            f"An embedding model must give a vector for each token, but this one gives the shape {output.shape} for "
            f"tokens of shape {ids.shape}. Use an export for feature extraction, such as {DEFAULT_EMBEDDINGS}."
        )
    return output


@lru_cache(maxsize=2)
def _open(model: str) -> tuple[_Tokenize, InferenceSession]:
    runtime, tokenizers = require("onnxruntime", "embeddings"), require("tokenizers", "embeddings")
    tokenizer = tokenizers.Tokenizer.from_file(_fetch(model, "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
    weights = _fetch(model, "model.onnx" if Path(model, "model.onnx").is_file() else "onnx/model.onnx")
    try:
        session = runtime.InferenceSession(weights, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise InputError(f"{weights} is not a usable ONNX model: {error}") from error
    compiled = tokenizer.compile()
    return lambda texts: [encoding.ids for encoding in compiled.encode_batch(texts)], session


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
        kind = FileNotFoundError if isinstance(error, hub.errors.EntryNotFoundError) else OSError
        raise kind(f"Could not get {name} of {model!r} ({cause}). {expected}, such as {DEFAULT_EMBEDDINGS}.") from error
