"""Characters that steer a display instead of showing on it."""

import re

# C0 and C1 controls but for tab and newline, and the marks that reorder text.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
