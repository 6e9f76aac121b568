import gzip
import json
import pickle
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from pointproc.apps.stance import StanceModel, score
from pointproc.apps.text import (
    DEFAULT_EMBEDDINGS,
    BagOfWords,
    BrownClusters,
    Preprocessor,
    SentenceEmbeddings,
    embeddings,
    is_retweet,
)
from pointproc.apps.text.clusters import read_clusters
from pointproc.apps.text.embeddings import EmbeddingModel
from pointproc.apps.text.prototypes import directions
from pointproc.apps.text.tokens import as_texts, tokenize
from tests.apps.stance.simulated import simulate


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@ann_b The Bridges are NOT falling!", "bridg not fall !"),
        ("no, looooool :-) :D", "no lool smile laugh"),
        ("really?? see https://x.example/a?b #Fire &amp; 1000 more.", "realli ? ? see fire 1000 ."),
        ("it isn\N{RIGHT SINGLE QUOTATION MARK}t so, u/bob said:dogs", "isn't said dog"),
        (None, ""),
    ],
)
def test_preprocessing(text, expected):
    assert Preprocessor().fit_transform([text]) == [expected]


def test_only_simple_retweets_are_retweets():
    texts = ["RT @a: news", " rt @a news", "wrong! RT @a: news", "RTE reports @a", None]
    assert is_retweet(texts).tolist() == [True, True, False, False, False]


@given(st.lists(st.text(max_size=20) | st.none(), max_size=6))
def test_a_text_is_tokenized_alike_in_any_company(texts):
    assert tokenize(as_texts(texts)).lists() == [tokenize(as_texts([text])).lists()[0] for text in texts]


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, lambda texts: np.array(texts, dtype=object)])
def test_bag_of_words(column):
    words = clone(BagOfWords()).fit(column(["fires, fire and smoke", None]))
    assert words.get_feature_names_out().tolist() == ["fire", "smoke"]
    counts = pickle.loads(pickle.dumps(words)).transform(column(["Fire fire water", None]))
    assert counts.toarray().tolist() == [[2, 0], [0, 0]]


def test_misuse():
    with pytest.raises(NotFittedError):
        BagOfWords().transform(["a"])
    with pytest.raises(ValueError, match="nothing to count"):
        BagOfWords().fit(["the", ""])
    for texts in ("one text", [1.5], pd.DataFrame({"text": ["a"]})):
        with pytest.raises(TypeError, match="texts"):
            BagOfWords().fit(texts)


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    ],
)
def test_clusters_keep_leading_zeros_and_see_unstemmed_words(tmp_path, encode):
    (tmp_path / "paths").write_bytes(encode('011\tfalling\t5\n11\tfall\n11\tdrop\t2\n1\t"\t9\n'))
    clusters = BrownClusters(tmp_path / "paths")
    assert clusters.fit_transform(["Falling, fall, drop, unknown"]).toarray().tolist() == [[1, 2]]
    assert clusters.get_feature_names_out().tolist() == ["011", "11"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"01\ta\nword\t01\n", "line 2"), (b"", "no Brown clusters"), (b"\xff\xfe\0", "not a text")],
)
def test_broken_cluster_files(tmp_path, content, message):
    (tmp_path / "paths").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_clusters(tmp_path / "paths")


def test_cluster_files_are_not_misread(tmp_path):
    (tmp_path / "paths").write_bytes(b"0010\t dam \t50\r\n010\triver\r\n")
    assert read_clusters(tmp_path / "paths") == {"dam": "0010", "river": "010"}
    (tmp_path / "paths").write_bytes(b"0010\tdam\t50\r010\triver\t40\r")
    with pytest.raises(ValueError, match="line 1"):
        read_clusters(tmp_path / "paths")


def test_every_line_of_the_public_clusters_is_read(data):
    clusters = read_clusters(data / "brown_clusters" / "50mpaths2.txt.gz")
    assert (len(clusters), len(set(clusters.values()))) == (216_856, 1000)


def test_embeddings_by_name_and_from_a_folder(tmp_path):
    from huggingface_hub import hf_hub_download

    texts = ["This story is false", "@ann That report is not true http://x.example", "I like soup", None, "long " * 999]
    vectors = SentenceEmbeddings().fit_transform(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    for name in ("tokenizer.json", "onnx/model.onnx"):
        shutil.copy(hf_hub_download(DEFAULT_EMBEDDINGS, name), tmp_path)
    np.testing.assert_allclose(SentenceEmbeddings(tmp_path).transform(texts[1:2])[0], vectors[1], atol=1e-5)
    assert SentenceEmbeddings().transform([]).shape == (0, 384)


def test_a_stance_model_with_embeddings_is_saved_with_their_name(tmp_path):
    StanceModel(embeddings=DEFAULT_EMBEDDINGS).fit(simulate(4)).save(tmp_path / "model")
    posts = simulate(2, seed=1, prefix="n")
    labelled = StanceModel.load(tmp_path / "model").label(posts)
    assert score(posts, labelled).accuracy > 0.8
    assert not labelled.equals(StanceModel().fit(simulate(4)).label(posts))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("untrue, it was all faked", "falsehood"),
        ("has anybody checked the evidence for it?", "verification"),
        ("my heart goes out to their loved ones", "sympathy"),
    ],
)
def test_a_reply_in_other_words_lies_nearest_to_its_kind(text, kind):
    vector, kinds = SentenceEmbeddings().transform([text])[0], directions(EmbeddingModel.named(DEFAULT_EMBEDDINGS))
    assert max(kinds, key=lambda name: vector @ kinds[name]) == kind


def test_a_model_without_token_vectors_is_refused():
    classifier = SimpleNamespace(get_inputs=list, run=lambda *_: [np.zeros((1, 3))])
    with pytest.raises(ValueError, match="a vector for each token"):
        embeddings._token_vectors(classifier, np.zeros((1, 1), np.int64))


def model_folder(folder, pooling, modules=None):
    from huggingface_hub import hf_hub_download

    for name in ("tokenizer.json", "onnx/model.onnx"):
        (folder / name.rpartition("/")[2]).symlink_to(hf_hub_download(DEFAULT_EMBEDDINGS, name))
    place = folder / ("1_Pooling" if modules is None else "pool")
    place.mkdir()
    (place / "config.json").write_text(json.dumps(pooling))
    if modules is not None:
        listed = [{"type": f"sentence_transformers.models.{kind}", "path": "pool"} for kind in modules]
        (folder / "modules.json").write_text(json.dumps(listed))
    return folder


@pytest.mark.parametrize(
    ("pooling", "modules", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, None, lambda tokens: tokens[0]),
        ({"pooling_mode_max_tokens": True}, ["Transformer", "Pooling", "Normalize"], lambda tokens: tokens.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, None, lambda tokens: tokens[-1]),
        ({"pooling_mode_weightedmean_tokens": True}, None, lambda tokens: np.average(tokens, 0, [1, 2, 3, 4])),
    ],
)
def test_tokens_are_pooled_as_the_model_declares(tmp_path, pooling, modules, pool):
    vector = SentenceEmbeddings(model_folder(tmp_path, pooling, modules)).transform(["hello world"])[0]
    _, session = embeddings._open(str(tmp_path))
    expected = pool(embeddings._token_vectors(session, np.array([[101, 7592, 2088, 102]]))[0])
    np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("pooling", "modules", "message"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": True}, None, "cls and mean"),
        ({"pooling_mode_mean_tokens": True}, ["Transformer", "Pooling", "Dense"], "does not run.*Dense"),
        (["cls"], None, "not as sentence-transformers"),
    ],
)
def test_steps_that_would_be_left_out_are_refused(tmp_path, pooling, modules, message):
    with pytest.raises(ValueError, match=message):
        SentenceEmbeddings(model_folder(tmp_path, pooling, modules)).transform(["a"])


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"tokenizer\.json"):
        SentenceEmbeddings(tmp_path).transform(["a"])
