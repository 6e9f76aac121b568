"""A few invented posts, and ways to save them."""

import csv
import io
import json

FIELDS = ["thread_id", "post_id", "parent_id", "created_at", "text", "stance"]
A, B = "580320684305416191", "580320684305416777"
ROWS = [
    [A, A, None, "2015-03-04T10:00:00Z", "The bridge is closed; police say so", "support"],
    [A, "580320684305416193", A, "2015-03-04T10:05:30Z", '@anna is it, "really"?\nSource?', "query"],
    [A, "580320684305416195", "580320684305416193", "2015-03-14T13:00:00Z", "Café owner: no", "deny"],
    [B, B, None, "2015-03-04T11:00:00Z", "=1+1 is what the mayor said", None],
    [B, "580320684305416779", B, "2015-03-04T23:30:00Z", "Ha", "comment"],
]


def records(rows=ROWS, fields=FIELDS):
    return [dict(zip(fields, row, strict=True)) for row in rows]


def as_csv(rows=ROWS, fields=FIELDS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([fields, *rows])
    return text.getvalue()


def as_jsonl(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def changed(field, change, rows=ROWS):
    """The rows with `change` applied to each value of one field."""
    at = FIELDS.index(field)
    return [[*row[:at], row[at] and change(row[at]), *row[at + 1 :]] for row in rows]


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
