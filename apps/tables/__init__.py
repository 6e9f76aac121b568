"""Files as people save them: reading tables of events and posts, and writing tables safely."""

from pointproc.apps.tables.events import read_events
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.write import write_table

__all__ = ["FileOptions", "read_events", "write_table"]
