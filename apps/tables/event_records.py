"""Events that are nested in records: the features of GeoJSON, and a sequence's events in parallel lists."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from pointproc.apps.notes import note
from pointproc.apps.tables.json_records import Json, Record, batches, tabulate, unwrapped
from pointproc.apps.tables.table import Table, fold, shown, tidy
from pointproc.utils.errors import InputError

RECORD_NUMBER = "record_in_file"  # the field that tells apart the sequences of records that have no id

Documents = Iterable[tuple[int, Json]]  # each with its line


def event_table(name: str, documents: Documents, time_names: Collection[str], known: Collection[str]) -> Table:
    """A row for each event. The first record tells how they are nested. Names are folded."""
    records = ((line, record) for line, document in documents for record in _records(document))
    first = next(records, None)
    found: Documents = records if first is None else chain([first], records)
    if first and isinstance(first[1], dict):
        if first[1].get("type") == "Feature" and "properties" in first[1]:
            found = ((line, item.get("properties") if isinstance(item, dict) else item) for line, item in found)
        elif lists := [key for key, value in first[1].items() if isinstance(value, list) and fold(key) in time_names]:
            found = _listed_events(name, found, lists[0], known)
    return tidy(tabulate(name, batches(name, found), known))


def _records(document: Json) -> list[Json]:
    if isinstance(document, dict) and isinstance(features := document.get("features"), list):
        return features if document.get("type") == "FeatureCollection" else [document]
    return unwrapped(document)


def _listed_events(name: str, records: Documents, time: str, known: Collection[str]) -> Iterator[tuple[int, Record]]:
    empty = 0
    for number, (line, record) in enumerate(records):
        if not isinstance(record, dict) or not isinstance(times := record.get(time), list):
            raise InputError(f"{name}, line {line}, field {shown(time)}: expected a list of times, as in the first")
        lists = {key: value for key, value in record.items() if isinstance(value, list) and fold(key) in known}
        if uneven := [key for key, values in lists.items() if len(values) != len(times)]:
            raise InputError(f"{name}, line {line}, field {shown(uneven[0])}: expected a value for each time")
        empty += not times
        for values in zip(*lists.values(), strict=True):
            yield line, {RECORD_NUMBER: number, **record, **dict(zip(lists, values, strict=True))}
    if empty:
        note(f"sequences without events, left out: {empty:,}")
