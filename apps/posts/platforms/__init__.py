"""One module for each platform whose exports are read.

A module for JSON has `recognises(record)` and `read(record, found)`. One for flat tables has `is_table(table)` and
`mend_table(posts, table, options)`, which corrects what the usual names of columns gave.
"""
