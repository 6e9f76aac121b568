"""Models that version 0.1.0 saved, and the answers that it gave for them. Neither ever changes."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pointproc.apps.stance import StanceModel

SAVED = Path(__file__).parent / "saved"
RECORDED = json.loads((SAVED / "answers.json").read_text(encoding="utf-8"))
POSTS = pl.DataFrame(RECORDED["posts"])


@pytest.mark.parametrize("name", ["shipped", "clusters", "embeddings", "maxent"])
def test_they_label_every_post_as_they_did_and_can_be_saved_again(name, tmp_path):
    model = StanceModel.load(SAVED / f"{name}.model")
    for labels, recorded in zip([None, RECORDED["labels"]], RECORDED[name], strict=True):
        labelled = model.label(POSTS, labels, reasons=True)
        assert labelled["stance"].to_list() == recorded["stance"]
        np.testing.assert_allclose(labelled["deny"], recorded["deny"], rtol=1e-3)
        assert labelled["reason"].count() == 0
    model.save(tmp_path / "again")
    assert_frame_equal(StanceModel.load(tmp_path / "again").label(POSTS), model.label(POSTS))


def test_they_keep_their_scores():
    model = StanceModel.load(SAVED / "shipped.model")
    assert model.n_posts_ == 6659
    assert model.held_out_.replies.macro_f1_interval == pytest.approx((0.464, 0.512), abs=0.001)
    assert (model.languages_, model.floors_) == (None, {})
