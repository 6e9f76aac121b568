"""Tables of posts as people save them give the clean file's result, or an error that names the cause."""

import bz2
import csv
import gzip
import json
import lzma
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from xopen import zstd

from pointproc.apps.posts import SCHEMA, as_posts, read_labels, read_posts
from tests.apps.posts.samples import FIELDS, ROWS, A, as_csv, as_jsonl, changed, records, saved

CLEAN = [(*row[:3], datetime.fromisoformat(row[3]), *row[4:]) for row in ROWS]


def spelled(spell):
    return as_csv(changed("created_at", lambda value: spell(datetime.fromisoformat(value))))


FILES = {
    "csv": as_csv(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "windows": as_csv(lineterminator="\r\n").encode("utf-8-sig"),
    "utf-16": as_csv(delimiter="\t").encode("utf-16"),
    "title": 'Export of 4 March 2015\nQuery,"bridge, closed"\n\n' + as_csv(),
    "code block": f"```csv\n{as_csv()}```\n",
    "separator line": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows": as_csv([[], *ROWS[:2], [], ["  "], [""] * 6, *ROWS[2:], [""] * 6]),
    "joined files": as_csv(ROWS[:2]) + as_csv(ROWS[2:]),
    "separator at the end": as_csv([[*row, ""] for row in ROWS]),
    "header case": as_csv(fields=[" Thread ID", "POST_ID ", "Parent-Id", "Created At", "Text", "Stance"]),
    "other names": as_csv(fields=["conversation_id", "id", "reply_to", "timestamp", "body", "stance"]),
    "label case": as_csv(changed("stance", lambda label: f" {label.title()} ")),
    "missing spelled": as_csv([[cell or "NA" for cell in row] for row in ROWS]),
    "ids guarded": as_csv(changed("post_id", lambda id: f'="{id}"')),
    "day first": spelled(lambda t: f"{t:%d/%m/%Y %H:%M:%S}"),
    "month first": spelled(lambda t: f"{t.month}/{t.day}/{t:%y %I:%M:%S %p}"),
    "month names": spelled(lambda t: f"{t:%A, %B %d, %Y at %H:%M:%S} UTC"),
    "twitter": spelled(lambda t: f"{t:%a %b %d %H:%M:%S +0000 %Y}"),
    "offset": spelled(lambda t: t.astimezone(timezone(timedelta(hours=5, minutes=30))).isoformat()),
    "epoch s": spelled(lambda t: t.timestamp()),
    "epoch ms": spelled(lambda t: int(t.timestamp() * 1000)),
    "gzip": gzip.compress(as_csv().encode()),
    "bzip2": bz2.compress(as_csv().encode()),
    "xz": lzma.compress(as_csv().encode()),
    "jsonl": as_jsonl(records()),
    "jsonl zst": zstd.compress(as_jsonl(records()).encode()),
    "jsonl with a mark and gaps": as_jsonl(records()).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "jsonl numeric ids": as_jsonl(records(changed("post_id", int))),
    "jsonl NaN": as_jsonl(records()).replace("null", "NaN"),
    "json wrapped": json.dumps({"data": records(), "next": None}),
    "label for stance": as_csv(fields=[*FIELDS[:5], "Label"]),
    "zero for no parent": as_csv([[*row[:2], row[2] or 0, *row[3:]] for row in ROWS]),
    "json array": json.dumps(records(), indent=2),
}


@pytest.mark.parametrize("name", FILES)
def test_saved_forms_give_the_clean_table(tmp_path, name):
    posts = read_posts(saved(tmp_path, "posts [1].dat", FILES[name]))
    assert posts.schema == SCHEMA
    assert posts.select(FIELDS).rows() == CLEAN


def test_a_date_and_a_time_column_are_joined(tmp_path):
    rows = [[*row[:3], row[3][:10], row[3][11:19], *row[4:]] for row in ROWS]
    path = saved(tmp_path, "p.csv", as_csv(rows, [*FIELDS[:3], "Date", "Time", *FIELDS[4:]]))
    assert read_posts(path).select(FIELDS).rows() == CLEAN


def test_named_columns_and_encoding(tmp_path):
    path = saved(tmp_path, "p.csv", as_csv(fields=list("abcdef")).encode("cp1252"))
    names = dict(zip(("thread", "id", "parent", "time", "text", "stance"), "abcdef", strict=True))
    options = {f"{field}_column": name for field, name in names.items()}
    with pytest.raises(ValueError, match=r"line 5: this is not utf-8 text.*--encoding"):
        read_posts(path, **options)
    assert read_posts(path, encoding="cp1252", **options).select(FIELDS).rows() == CLEAN


def workbook(path, sheets):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 1, 1, row)
    return path


def test_workbook(tmp_path):
    rows = [["Bridge rumours"], [], FIELDS, *changed("created_at", lambda t: datetime.fromisoformat(t[:-1]))]
    path = workbook(tmp_path / "p.xlsx", {"Notes": [["Read me"]], "Posts": rows})
    assert read_posts(path).select(FIELDS).rows() == CLEAN

    path = workbook(tmp_path / "q.xlsx", {"Old": [*rows[:4], [*rows[4][:5], "maybe"]], "New": rows})
    with pytest.raises(ValueError, match=r"'Old', 'New'.*--sheet"):
        read_posts(path)
    assert read_posts(path, sheet="new").select(FIELDS).rows() == CLEAN
    with pytest.raises(ValueError, match=r"row 6, field 'stance'"):
        read_posts(path, sheet="Old")
    with pytest.raises(ValueError, match="lost digits"):
        read_posts(workbook(tmp_path / "r.xlsx", {"Posts": [FIELDS, *changed("post_id", int)]}))


def test_parquet_and_frames(tmp_path):
    frame = pl.DataFrame(CLEAN, schema=FIELDS, orient="row")
    frame.write_parquet(tmp_path / "p.parquet")
    pandas = pd.DataFrame(CLEAN, columns=FIELDS).assign(extra=object())
    pandas["created_at"] = pandas["created_at"].dt.tz_convert("Asia/Tokyo")
    for posts in (
        read_posts(tmp_path / "p.parquet"),
        as_posts(frame.with_columns(pl.col("post_id").cast(pl.Int64), pl.col("stance").cast(pl.Categorical))),
        as_posts(pandas),
        as_posts(pandas.set_index("post_id")),
        as_posts(pd.DataFrame(records())),
    ):
        assert posts.select(FIELDS).rows() == CLEAN
    with pytest.raises(ValueError, match=r"row 1, field 'parent_id'.*lost digits"):
        as_posts(pandas.astype({"parent_id": float}))
    with pytest.raises(TypeError, match="pandas or Polars"):
        as_posts(records())


def with_cell(field, value, row=2):
    rows = [list(row) for row in ROWS]
    rows[row][FIELDS.index(field)] = value
    return rows


ERRORS = {
    "unknown label": (
        as_csv(with_cell("stance", "maybe")),
        r"p\.csv, line 5, field 'stance': expected support.*'maybe'",
    ),
    "label in jsonl": ("\n" + as_jsonl(records(with_cell("stance", "maybe"))), r"line 4, field 'stance'"),
    "rounded id": (as_csv(with_cell("post_id", "1.2655E+18")), r"line 5, field 'post_id'.*lost digits"),
    "rounded id in jsonl": (
        as_jsonl(records(with_cell("parent_id", 1.2655e18))),
        r"line 3, field 'parent_id'.*lost digits",
    ),
    "zeros for digits": (as_csv(changed("post_id", lambda id: id[3:] + "000")), "lost digits"),
    "no id": (as_csv(with_cell("post_id", None)), r"line 5, field 'post_id': expected the post's id"),
    "no thread": (as_csv(with_cell("thread_id", None)), r"line 5, field 'thread_id'"),
    "one id for two posts": (as_csv(with_cell("post_id", A)), "an id of its own"),
    "bad time": (as_csv(with_cell("created_at", "yesterday")), r"line 5, field 'created_at'.*'yesterday'"),
    "placeholder time": (as_csv(with_cell("created_at", "0001-01-01")), "line 5.*between 1900 and 2200"),
    "small numbers": (spelled(lambda t: t.hour), "--time-unit"),
    "ambiguous date": (as_csv(changed("created_at", lambda _: "03/04/2015")), "ambiguous.*--date-order dmy"),
    "no text": (as_csv(fields=[*FIELDS[:4], "words", "stance"]), "no column text; name it with --text-column.*'words'"),
    "no thread column": (as_csv(fields=["topic", *FIELDS[1:]]), "no column thread_id.*--thread-column"),
    "two columns": (as_csv(fields=[*FIELDS[:5], "Text"]), "could each be meant.*--text-column"),
    "long line": (as_csv() + "a,b,c,d,e,f,g\n", "line 8: expected 6 fields, got 7"),
    "short line": (as_csv() + f"{A},5803\n", "line 8, field 'created_at'.*the line ends before it"),
    "open quote": (as_csv() + f'{A},7,,2015-03-04,"cut sh', "line 8: a quoted field is broken"),
    "broken json": (as_jsonl(records())[:-25], r"line 5, field 'text': broken JSON"),
    "cut array": (json.dumps(records())[:-1], "cut short"),
    "cut gzip": (gzip.compress(as_csv().encode())[:-20], "damaged or cut short"),
    "cut zst": (zstd.compress(as_csv().encode())[:-20], "damaged or cut short"),
    "cut parquet": (b"PAR1" + bytes(100), "damaged Parquet"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
    "empty": ("\n\n", "is empty"),
    "header alone": (as_csv([]), "holds no posts"),
}


@pytest.mark.parametrize("name", ERRORS)
def test_bad_files_name_the_cause(tmp_path, name):
    content, message = ERRORS[name]
    with pytest.raises(ValueError, match=message):
        read_posts(saved(tmp_path, "p.csv", content))


def test_quotes_inside_unquoted_fields_are_text(tmp_path):
    texts = ['"Closed" he said', 'a 6" gap', "plain", 'one " more']
    lines = [f"t\tp{i}\t2015-03-04\t{text}\n" for i, text in enumerate(texts)]
    posts = read_posts(saved(tmp_path, "p.tsv", "thread_id\tpost_id\tcreated_at\ttext\n" + "".join(lines)))
    assert posts["text"].to_list() == texts


def test_time_zone_holds_for_as_of_too(tmp_path):
    path = saved(tmp_path, "p.csv", spelled(lambda t: f"{t + timedelta(hours=1):%Y-%m-%d %H:%M:%S}"))
    posts = read_posts(path, time_zone="Europe/Paris", as_of="4 March 2015 11:30")
    assert posts.select(FIELDS).rows() == CLEAN[:2]
    assert posts["as_of"].unique().to_list() == [datetime(2015, 3, 4, 10, 30, tzinfo=UTC)]


def test_columns_that_mean_something_else(tmp_path, caplog):
    path = saved(
        tmp_path, "p.csv", as_csv([[*row[:5], "spam", "50:50"] for row in ROWS], [*FIELDS[:5], "label", "split"])
    )
    assert read_posts(path, split_column="none").select(pl.col("stance", "split").count()).row(0) == (0, 0)
    assert "labels not read as stances" in caplog.text


@pytest.mark.parametrize(("ids", "read"), [(["1.0", "2.0"], ["1", "2"]), (["1", "1.0", "1.10"], ["1", "1.0", "1.10"])])
def test_ids_with_points(ids, read):
    frame = pl.DataFrame({"thread_id": "t", "post_id": ids, "created_at": "2015-03-04", "text": "x"})
    assert as_posts(frame)["post_id"].to_list() == read


def test_labels(tmp_path):
    path = saved(tmp_path, "l.csv", "Post ID;Label\n17;Denying\n18;\n17;deny\n")
    assert read_labels(path).rows() == [("17", "deny")]
    with pytest.raises(ValueError, match="line 3: the post 17 has another stance"):
        read_labels(saved(tmp_path, "l.csv", "post_id,stance\n17,deny\n17,query\n"))


@pytest.mark.parametrize("last", ["x", '"Half" a quote'])
def test_stray_quotes_in_unquoted_tsv_swallow_no_post(tmp_path, last):
    texts = ['"It opens', "plain", 'and closes"', last]
    lines = "".join(f"0\t{i}\t2015-03-14 10:0{i}\t{text}\n" for i, text in enumerate(texts))
    path = saved(tmp_path, "p.tsv", "thread_id\tpost_id\tcreated_at\ttext\n" + lines)
    assert read_posts(path)["text"].to_list() == texts


def test_quoted_tsv_keeps_tabs_and_line_breaks(tmp_path):
    rows = changed("text", lambda text: f"{text}\n" + "\t" * 5)
    assert read_posts(saved(tmp_path, "p.tsv", as_csv(rows, delimiter="\t")))["text"].to_list() == [r[4] for r in rows]


@pytest.mark.parametrize("content", ["", as_csv([]), "[]"])
def test_an_empty_file_among_others_is_passed_over(tmp_path, caplog, content):
    paths = [saved(tmp_path, "a.csv", content), saved(tmp_path, "b.csv", as_csv())]
    for given in (paths, tmp_path):
        caplog.clear()
        assert read_posts(given).select(FIELDS).rows() == CLEAN
        assert "empty files, passed over: 1" in caplog.text


def test_text_can_be_done_without(tmp_path):
    path = saved(tmp_path, "p.csv", as_csv([row[:4] for row in ROWS], FIELDS[:4]))
    with pytest.raises(ValueError, match="--text-column none"):
        read_posts(path)
    for posts in (read_posts(path, text_column="none"), read_posts(path, needs_text=False)):
        assert posts.select(FIELDS[:5]).rows() == [(*row[:4], None) for row in CLEAN]


def many(**extra):
    return [
        {"thread_id": "t", "post_id": i, "created_at": "2015-03-04", "text": "x: y", **extra} for i in range(1, 3001)
    ]


@pytest.mark.parametrize("as_file", [as_jsonl, json.dumps])
@pytest.mark.parametrize(
    ("key", "options", "field"),
    [
        ("Stance", {}, "stance"),
        ("label", {}, "stance"),
        ("mine", {"stance_column": "mine"}, "stance"),
        ("étiquette", {"stance_column": "étiquette"}, "stance"),
        ("veracity", {}, "veracity"),
        ("In Reply To", {}, "parent_id"),
    ],
)
def test_a_field_of_one_record_is_found(tmp_path, as_file, key, options, field):
    rows = many()
    rows[0] |= {f"other{i}": 1 for i in range(300)}
    rows[1501][key] = "deny"
    posts = read_posts(saved(tmp_path, "p.jsonl", as_file(rows)), **options)
    assert posts.drop_nulls(field).select("post_id", field).rows() == [("1502", "deny")]


def test_keys_of_nested_objects_are_no_fields(tmp_path):
    posts = read_posts(saved(tmp_path, "p.jsonl", as_jsonl(many(user={"Text": "mine", "stance": "none"}))))
    assert (set(posts["text"]), posts["stance"].count()) == ({"x: y"}, 0)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({**many()[0], "post_id": 5.803206843054162e17}, "line 1502, field 'post_id'.*lost digits"),
        ({**many()[0], "post_id": "a", "parent_id": 2e15}, "line 1502, field 'parent_id'.*lost digits"),
        ({"Nummer": 7, "Inhalt": "x"}, "line 1502, field 'post_id': expected the post's id"),
    ],
)
def test_one_bad_record_among_many_is_refused(tmp_path, record, message):
    rows = many()
    rows[1501] = record
    with pytest.raises(ValueError, match=message):
        read_posts(saved(tmp_path, "p.jsonl", as_jsonl(rows)))


@pytest.mark.parametrize(("text", "read"), [("\ude00 cut", "\ufffd cut"), ("cut \ud83d", "cut \ufffd"), ("😀", "😀")])
def test_half_an_emoji(tmp_path, text, read):
    rows = many()
    rows[1501]["text"] = text
    assert read_posts(saved(tmp_path, "p.jsonl", as_jsonl(rows)))["text"][1501] == read


def test_a_rare_reply_in_a_flattened_export_keeps_its_parent(tmp_path, caplog):
    rows = [{"id": i, "conversation_id": 1, "created_at": "2015-03-04", "text": "x"} for i in range(1, 3001)]
    rows[1501]["referenced_tweets"] = [{"type": "replied_to", "id": "7"}]
    path = saved(tmp_path, "x.jsonl", as_jsonl(rows))
    assert read_posts(path).drop_nulls("parent_id").select("post_id", "parent_id").rows() == [("1502", "7")]
    assert not caplog.text
    read_posts(path, text_column="text")
    assert "without their nested fields" in caplog.text


def test_a_wrapped_table_is_not_taken_for_a_page_of_x(tmp_path):
    rows = records(fields=["root_id", "id", "reply_to", *FIELDS[3:]])
    assert read_posts(saved(tmp_path, "p.json", {"data": rows})).select(FIELDS).rows() == CLEAN
