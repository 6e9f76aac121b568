import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone

import pointproc
from pointproc.apps.posts import STANCES, as_posts, read_posts
from pointproc.apps.stance import StanceModel, score
from pointproc.apps.stance.default import classifier, method
from pointproc.apps.stance.model import SHIPPED
from pointproc.apps.stance.rebuild import build
from pointproc.apps.stance.scores import precision_floors
from pointproc.apps.stance.threads import Threads
from tests.apps.stance.simulated import PHRASES, SOURCE, simulate, thread, write_clusters

POSTS, NEW = simulate(), simulate(6, seed=1, prefix="n", n_events=1)


@pytest.fixture(scope="module")
def model():
    return StanceModel().fit(POSTS)


@pytest.fixture(scope="module")
def shipped():
    return StanceModel.shipped()


def probabilities(labelled):
    return labelled.select(STANCES).to_numpy()


def test_it_learns_and_reports_held_out_scores(model):
    assert score(NEW, model.label(NEW)).macro_f1 > 0.95
    assert model.held_out_.n_posts == model.n_posts_ == len(POSTS)
    assert model.held_out_.replies.n_posts == len(POSTS) - 12


def test_the_shipped_model_understands_plain_replies(shipped):
    texts = ["Breaking: the bridge is closed", "That is not true, it is a hoax", "Is this confirmed? Source?", "So sad"]
    posts = pl.DataFrame({"thread_id": "a", "post_id": list("abcd"), "parent_id": [None, *"aaa"], "text": texts})
    assert shipped.label(posts.with_columns(created_at=POSTS["created_at"][:4]))["stance"].to_list() == list(STANCES)


def test_rows_come_back_in_the_order_given(shipped):
    shuffled = NEW.sample(fraction=1, shuffle=True, seed=0)
    labelled = shipped.label(shuffled)
    assert labelled.columns == ["post_id", "stance", *STANCES]
    assert labelled["post_id"].equals(shuffled["post_id"])
    assert_frame_equal(labelled.sort("post_id"), shipped.label(NEW).sort("post_id"))
    np.testing.assert_allclose(probabilities(labelled).sum(axis=1), 1)


@pytest.mark.parametrize("kept", [1, 5, 20, 45])
def test_later_posts_change_nothing(shipped, kept):
    tied = NEW.with_columns(pl.col("created_at").dt.truncate("5m"))
    early = tied.filter(pl.col("created_at") <= tied["created_at"].sort()[kept])
    assert_frame_equal(shipped.label(early), shipped.label(tied).join(early, on="post_id", how="semi"))


def test_earlier_stances_act_only_through_the_optional_hawkes_prior():
    def last_deny(model, text):
        return model.label(thread(SOURCE, *[text] * 11, "hm"))["deny"][-1]

    # The replies of a thread share one stance, which a third of them do not show.
    posts = pl.concat(
        thread(SOURCE, *[PHRASES[stance][0], PHRASES[stance][1], "hm"] * 4, name=f"t{number}-").with_columns(
            stance=pl.Series(["support"] + [stance] * 12)
        )
        for number, stance in enumerate(STANCES * 3)
    )
    plain, temporal = StanceModel().fit(posts), StanceModel(temporal=True).fit(posts)
    assert last_deny(plain, "that is false") == pytest.approx(last_deny(plain, "what a day"))
    assert last_deny(temporal, "that is false") > 1.2 * last_deny(temporal, "what a day")


def test_chunks_and_the_stance_column_change_nothing(shipped, monkeypatch):
    expected = shipped.label(NEW.drop("stance"))
    monkeypatch.setattr(classifier, "_CHUNK", 7)
    assert_frame_equal(shipped.label(NEW), expected)


@pytest.mark.parametrize(
    "change",
    [
        {"text": pl.lit("? " * 5000 + "\0 \N{PILE OF POO} ''' @ #")},
        {"parent_id": pl.lit(None, pl.String)},
        {"parent_id": pl.lit("absent")},
        {"parent_id": pl.col("post_id").shift(-1)},  # later posts, and so cycles
        {"created_at": pl.lit(None, pl.Datetime)},
        {"created_at": pl.when(pl.int_range(pl.len()) % 3 > 0).then("created_at")},
        {"created_at": pl.col("created_at").reverse()},
        {"created_at": pl.col("created_at").first()},
    ],
)
def test_odd_posts_are_labelled_and_learned_from(shipped, change):
    posts = NEW.with_columns(**change)
    for model in (shipped, StanceModel().fit(posts)):
        labelled = model.label(posts)
        assert len(labelled) == len(posts) == labelled["stance"].count()
        assert (probabilities(labelled) > 0).all()


@pytest.mark.parametrize("text", [None, "", " \n", "[deleted]", "[removed]"])
def test_posts_without_text_get_no_stance_but_can_be_trained_on(shipped, text):
    posts = NEW.with_columns(text=pl.lit(text, pl.String))
    for model in (shipped, StanceModel().fit(posts), StanceModel("naive-bayes").fit(POSTS)):
        labelled = model.label(posts, reasons=True)
        assert labelled.drop("post_id", "language").unique().rows() == [(None, None, None, None, None, "deleted")]


def test_reposts_get_no_stance_and_change_no_other(shipped):
    posts = NEW.with_columns(is_repost=pl.int_range(pl.len()) % 13 == 3)
    labelled = shipped.label(posts, reasons=True)
    assert (labelled["reason"] == "repost").fill_null(False).equals(posts["is_repost"])
    assert_frame_equal(labelled.drop_nulls("stance"), shipped.label(posts.filter(~pl.col("is_repost")), reasons=True))
    assert shipped.label(posts.filter("is_repost"))["stance"].count() == 0


def test_noisy_posts_count_only_as_far_as_they_help():
    few = simulate(6, 4)
    alone = probabilities(StanceModel().fit(few).label(NEW))
    noisy = simulate(30, seed=3, prefix="x")
    contrary = noisy.with_columns(pl.col("stance").replace(STANCES, STANCES[::-1]))
    helped, misled = (probabilities(StanceModel().fit(few, noisy=each).label(NEW)) for each in (noisy, contrary))
    truth = NEW["stance"].to_numpy()[:, None] == np.array(STANCES)
    assert helped[truth].mean() > alone[truth].mean() + 0.05
    np.testing.assert_allclose(misled, alone, atol=0.02)
    with pytest.raises(ValueError, match="also among the noisy"):
        StanceModel().fit(few, noisy=few)


def test_a_floor_is_the_lowest_probability_from_which_half_are_right():
    stances = ["deny"] * 8 + ["comment"] * 9 + ["deny"] + ["comment"] * 12
    posts = as_posts(thread(*["hm"] * 31).with_columns(stance=pl.Series(["support", *stances])))
    deny = np.linspace(0.62, 0.02, 31)
    chances = np.column_stack([np.zeros(31), deny, np.zeros(31), 1 - deny])
    floors = precision_floors(Threads.of(posts), chances)
    assert floors == pytest.approx({"deny": deny[18], "comment": 1 - deny[1]})


def test_no_posts_give_no_rows(shipped):
    assert shipped.label(as_posts(NEW).clear()).shape == (0, 6)


def test_a_very_deep_chain_does_not_drift(shipped):
    ids = pl.int_range(3000, eager=True)
    posts = pl.DataFrame({"post_id": ids.cast(str), "created_at": (ids * 10**8).cast(pl.Datetime)})
    labelled = shipped.label(
        posts.with_columns(thread_id=pl.lit("0"), parent_id=pl.col("post_id").shift(), text=pl.lit("hm"))
    )
    np.testing.assert_allclose(probabilities(labelled)[2000], probabilities(labelled)[-1], atol=1e-3)


def test_given_labels_are_kept(shipped):
    labelled = shipped.label(NEW, {"n0": " Deny", "n0.3": "query", "n0.4": None})
    assert labelled.row(0) == ("n0", "deny", 0, 1, 0, 0)
    assert labelled.row(4) == ("n0.3", "query", 0, 0, 1, 0)
    assert 0 < labelled["comment"][5] < 1
    assert shipped.label(NEW, NEW.to_pandas())["stance"].equals(NEW["stance"])


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        ({"n0": "agree"}, ValueError, "post n0 is 'agree'"),
        ({"other": "deny"}, ValueError, "None of the 1 labels"),
        (pl.DataFrame({"post_id": ["n0", "n0"], "stance": ["deny", "query"]}), ValueError, "more than one stance"),
        (pl.DataFrame({"id": ["n0"]}), TypeError, "columns post_id and stance"),
    ],
)
def test_bad_labels(shipped, labels, error, message):
    with pytest.raises(error, match=message):
        shipped.label(NEW, labels)


def test_labels_for_absent_posts_are_counted(shipped, caplog):
    shipped.label(NEW, {"n0": "deny", "other": "deny"})
    assert "unused: 1" in caplog.text


def test_tiny_training_sets_and_absent_stances(caplog):
    model = StanceModel().fit(POSTS.head(2).with_columns(stance=pl.Series(["support", "deny"])))
    assert "query, comment" in caplog.text
    assert model.held_out_ is None
    assert set(model.label(NEW)["stance"]) <= {"support", "deny"}
    assert (model.label(NEW, NEW.head(40))["stance"][40:] == "query").any()


@pytest.mark.parametrize(
    ("posts", "message"),
    [
        (POSTS.drop("stance"), "there is none"),
        (POSTS.with_columns(stance=pl.lit("deny")), "only deny"),
        (POSTS.with_columns(split=pl.lit("test")), "split 'test'"),
    ],
)
def test_nothing_to_learn(posts, message):
    with pytest.raises(ValueError, match=message):
        StanceModel().fit(posts)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "bert"},
        {"goal": "f1"},
        {"decay": 1.0},
        {"model": "hawkes-grad", "decay": 0},
        {"model": "svm", "goal": "accuracy"},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        StanceModel(**options).fit(POSTS)


def test_test_rows_and_retweets_are_left_out_and_counted(model, caplog):
    test = NEW.with_columns(stance=pl.lit("deny"), split=pl.lit("test"))
    assert_frame_equal(StanceModel().fit(pl.concat([POSTS, test], how="diagonal")).label(NEW), model.label(NEW))
    assert f"test split, left out of training: {len(NEW)}" in caplog.text
    retweeted = POSTS.with_columns(text=pl.when(pl.int_range(pl.len()) == 3).then(pl.lit("RT @a: b")).otherwise("text"))
    assert StanceModel().fit(retweeted).n_posts_ == len(POSTS) - 1
    assert "simple retweets, left out of training: 1" in caplog.text


def test_saving_cloning_and_pickling(tmp_path):
    model = StanceModel(clusters=write_clusters(tmp_path / "clusters")).fit(POSTS)
    model.save(tmp_path / "model")
    copies = [clone(model).fit(POSTS), pickle.loads(pickle.dumps(model))]
    (tmp_path / "clusters").unlink()
    for copy in [*copies, pointproc.load(tmp_path / "model")]:
        assert_frame_equal(copy.label(NEW), model.label(NEW))
        assert copy.held_out_.to_dict() == model.held_out_.to_dict()
        assert copy.seen_threads(pl.concat([NEW, POSTS.head(20)])) == ["t0", "t1"]


def test_a_file_holds_what_was_fitted_even_if_the_options_changed_since(tmp_path):
    model = StanceModel("naive-bayes").fit(POSTS).set_params(model="default")
    model.save(tmp_path / "model")
    assert_frame_equal(StanceModel.load(tmp_path / "model").label(NEW), model.label(NEW))


def test_weights_for_other_features_are_refused(monkeypatch):
    monkeypatch.setattr(method, "VERSION", method.VERSION + 1)
    with pytest.raises(ValueError, match="Train it again"):
        StanceModel.shipped()


def test_the_shipped_file_is_small_and_holds_no_text():
    assert SHIPPED.stat().st_size < 5_000_000
    with zipfile.ZipFile(SHIPPED) as archive:
        assert len(json.dumps(json.loads(archive.read("model.json")))) < 15_000
    with np.load(SHIPPED) as arrays:
        assert {arrays[name].dtype.kind for name in arrays if name != "model.json"} <= set("fiu")


def test_the_shipped_model_is_what_the_script_builds(data, shipped):
    rebuilt = build(data)
    posts = pl.concat(NEW.with_columns(pl.col("^.*_id$") + code, language=pl.lit(code)) for code in ("en", "da", "de"))
    np.testing.assert_allclose(probabilities(rebuilt.label(posts)), probabilities(shipped.label(posts)), atol=0.01)
    assert rebuilt.held_out_.macro_f1 == pytest.approx(shipped.held_out_.macro_f1, abs=0.005)


def test_text_and_cluster_ids_are_not_mistaken_for_each_other(data, shipped):
    authors = read_posts(data / "pheme_stance_lukasik" / "ottawa.txt")
    with pytest.raises(ValueError, match="trained on text"):
        shipped.label(authors)
    with pytest.raises(ValueError, match="--clusters"):
        StanceModel().fit(authors).label(NEW)
    converting = StanceModel(clusters=data / "brown_clusters" / "50mpaths2.txt.gz").fit(authors)
    assert score(NEW, converting.label(NEW)).recall["query"] > 0.5


def test_labelling_does_not_import_scikit_learn():
    code = """
import sys, polars
from pointproc.apps.stance import StanceModel
posts = polars.DataFrame({"thread_id": "a", "post_id": ["a", "b"], "created_at": "2020-01-01 10:00", "text": "hm"})
StanceModel.shipped().label(posts, {"a": "deny"})
sys.exit("sklearn" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
