"""The `pointproc` command. Each subcommand's module loads when it is called, so `--help` is quick."""

import logging
import warnings
from importlib import import_module
from typing import Any

import click

from pointproc import __version__
from pointproc.apps.cli.terminal import echo, printable

# The module `pointproc.apps.cli.NAME` holds the command NAME.
COMMANDS = {
    "demo": "Fit a model and write a report, on simulated data.",
    "fit": "Fit a Hawkes, Cox or Poisson process to a file of events.",
    "simulate": "Simulate events from a saved model, or from a Hawkes process.",
    "forecast": "Forecast counts of events with a Hawkes, Cox or Poisson process.",
    "convert": "Turn an export or a data set into a table of posts.",
    "report": "Write a page that shows which rumours are disputed and growing.",
    "stance": "Label posts as support, deny, query or comment.",
    "popularity": "Forecast how many posts each thread will get.",
    "reproduce": "Recompute a table or figure of the thesis.",
}


class _Notes(logging.Handler):
    """Prints each note of the library once."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (note := record.getMessage()) not in self._printed:
            self._printed.add(note)
            echo(f"note: {note}", err=True)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    echo(f"warning: {message}", err=True)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from pointproc.utils import progress

        logger, notes = logging.getLogger("pointproc"), _Notes()
        logger.addHandler(notes)
        try:
            with progress.shown(), warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # the reader has gone, as under `| head`: click ends quietly
        except click.ClickException as error:
            error.message = printable(error.message)  # type: ignore[misc]
            raise
        except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
            raise click.ClickException(printable(_describe(error))) from error
        except KeyboardInterrupt:
            echo("\nInterrupted.", err=True)
            ctx.exit(130)
        finally:
            logger.removeHandler(notes)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pointproc")
def main() -> None:
    """Point processes for events, and stance and popularity for rumours."""
