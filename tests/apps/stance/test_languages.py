"""Which languages a model reads. The texts are model-written, so these tests show that it works, and not how well."""

# ruff: noqa: RUF001
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pointproc.apps.posts import read_posts
from pointproc.apps.stance import Evaluation, StanceModel, score
from tests.apps.stance.simulated import SOURCE, THAI, simulate, thread

# A claim, a denial, a question and a comment.
THREADS = {
    "de": "Die Polizei hat die Brücke am Hafen gesperrt | Das stimmt nicht, Falschmeldung | Quelle? | So traurig",
    "da": "Politiet har spærret broen af ved havnen | Det passer ikke, det er løgn | Har du en kilde? | Så trist",
    "ru": "Полиция перекрыла мост в порту | Это не так, враньё | Откуда информация, есть источник? | Как грустно",
    "es": "La policía ha cerrado el puente del puerto | No es cierto, es un bulo | ¿Cuál es la fuente? | Muy triste",
    "fr": "La police a fermé le pont du port ce matin | C’est pas vrai, c'est faux | Quelle source ? | Trop triste",
    "pt": "A polícia fechou a ponte do porto esta manhã | Nao e verdade, é mentira | Qual é a fonte? | Muito triste",
    "tr": "Polis, köprünün trafiğe kapatıldığını açıkladı | Doğru değil, YALAN haber | Kaynak var mı? | Çok üzücü",
    "el": "Η αστυνομία έκλεισε τη γέφυρα στο λιμάνι | Δεν ισχυει, ειναι ψεματα | Ποια είναι η πηγή; | Κρίμα",
    "ar": "الشرطة تغلق الجسر في الميناء صباح اليوم | لا يوجد شيء، خبر كاذب | ما هو المصدر؟ | للأسف",
    "zh": "警方今天早上封闭了港口的大桥 | 这不是真的，是谣言 | 请问有来源吗？ | 好难过",
    "ja": "警察が今朝、港の橋を封鎖しました | 事実ではない、デマです | ソースはどこですか？ | 悲しい",
}
SWAHILI = {"support": ["ndiyo kweli"], "deny": ["uongo mtupu"], "query": ["chanzo gani"], "comment": ["poleni sana"]}


@pytest.fixture(scope="module")
def shipped():
    return StanceModel.shipped()


def swahili(n_threads, seed=0):
    return simulate(n_threads, seed=seed, phrases=SWAHILI, prefix=f"s{seed}-").with_columns(language=pl.lit("sw"))


@pytest.mark.parametrize("language", THREADS)
def test_the_shipped_model_reads_plain_replies(shipped, language):
    labelled = shipped.label(thread(*THREADS[language].split(" | ")), reasons=True)
    assert set(labelled["language"]) == {language}
    assert labelled["stance"].to_list()[1:] == ["deny", "query", "comment"]


def test_threads_of_several_languages_are_labelled_as_each_is_alone(shipped):
    threads = [thread(*texts.split(" | "), name=language) for language, texts in THREADS.items()]
    assert_frame_equal(shipped.label(pl.concat(threads)), pl.concat(map(shipped.label, threads)))


def test_a_language_that_it_cannot_read_gets_no_stance_unless_one_is_given(shipped):
    posts = pl.concat([thread(THAI, "?", THAI), thread(SOURCE, THAI, "?", name="b")])
    labelled = shipped.label(posts, {"a2": "deny"}, reasons=True)
    assert labelled["reason"].to_list() == ["language", "language", None, None, "language", None]
    assert labelled.row(0) == ("a", None, None, None, None, None, "th", "language")
    assert labelled["stance"][2] == "deny"


def test_enough_labels_make_a_language_readable(shipped):
    posts = swahili(12)
    assert shipped.label(posts, posts[:19])["stance"].count() == 19
    assert score(posts[60:], shipped.label(posts, posts[:60])).replies.macro_f1 > 0.9


def test_a_model_reads_each_language_of_which_it_had_enough_posts():
    few, enough = (StanceModel().fit(pl.concat([simulate(20), swahili(n)], how="diagonal")) for n in (3, 16))
    assert "de" in few.languages_
    assert "sw" not in few.languages_
    assert enough.measured_languages_ == ("en", "sw")
    assert score(swahili(4, seed=1), enough.label(swahili(4, seed=1))).accuracy > 0.9


def test_evaluation_routes_languages_as_labelling_does():
    english = simulate(10)
    german = thread(*THREADS["de"].split(" | ")).with_columns(stance=pl.Series(["support", "deny", "query", "comment"]))
    posts = pl.concat([english, german.with_columns(split=pl.lit("test"))], how="diagonal_relaxed")
    expected = StanceModel().fit(english).label(german)
    assert_frame_equal(Evaluation(posts, leave_out="test", n_jobs=1).labels(), expected, abs_tol=1e-3)


def test_english_posts_keep_their_stance(data, shipped):
    posts = read_posts(data / "rumoureval2019" / "dev.jsonl.gz")
    assert "language" not in shipped.label(posts, reasons=True)["reason"]
