"""The flags for the Python options that a message of the library names."""

import re
from collections.abc import Collection

import click

OFFERED = "pointproc.flags"  # the key in click's `Context.meta` for the flags of the running command

# Where a flag is more than its keyword with hyphens: how the library spells an option, and how it is typed.
_SPELLINGS = {
    r"window=\(start,\s+end\)": "--start and --end",
    r"""hours=\(["'](\d\d:\d\d)["'],\s+["'](\d\d:\d\d)["']\)""": r"--hours \1-\2",
    r"baseline=Piecewise\((\d+)\)": r"--baseline piecewise:\1",
    r"""marks=(?!["'])""": "--mark",
    r"kernel=Gamma\(delay,\s+spread\)": "--delay and --spread",
    r"horizon=": "--kernel-horizon",
    r"n_jobs=": "--threads",
    r"after_first\(\)": "--first-as-history",
    r"take_sequences\(": "--only-sequence",
}
# A keyword, with its value if that is a quoted word or a number.
_KEYWORD = re.compile(r"""(?P<name>[a-z][a-z0-9_]*)=(?:["'](?P<word>\w+)["']|(?P<number>\d+(?:\.\d+)?(?:e-?\d+)?))?""")
_FLAG = re.compile(r"(?<![\w-])--[a-z]")


def with_flags(message: str) -> str:
    """`message`, and after it the running command's flags for the options that it names, as in `window="each"`.

    A message that names a flag was written for the command line, and stays as it is.
    """
    context = click.get_current_context(silent=True)
    if context is None or _FLAG.search(message):
        return message
    flags = _flags_for(message, context.meta.get(OFFERED, ()))
    return f"{message}\nOn the command line: {', '.join(flags)}" if flags else message


def flags_of(command: click.Command) -> set[str]:
    """The flags of a command, and those of its subcommands."""
    subcommands = command.commands.values() if isinstance(command, click.Group) else ()
    return {flag for parameter in command.params for flag in parameter.opts}.union(*map(flags_of, subcommands))


def _flags_for(message: str, offered: Collection[str]) -> list[str]:
    """The flags that are `offered`, in the order in which the message names their options."""
    by_position = {}
    for match in _KEYWORD.finditer(message):
        value = match["word"] or match["number"] or ""
        by_position[match.start()] = f"--{match['name'].replace('_', '-')} {value}".strip()
    for python, typed in _SPELLINGS.items():
        by_position |= {match.start(): match.expand(typed) for match in re.finditer(rf"\b{python}", message)}
    in_order = dict.fromkeys(typed for _, typed in sorted(by_position.items()))
    return [typed for typed in in_order if typed.split()[0] in offered]
