"""Files as people save them: reading tables of events and posts, and writing tables safely."""
