"""The `pointproc` command. Each subcommand's module loads when it is called, so `--help` is quick."""

from importlib import import_module

import click

from pointproc import __version__
from pointproc.apps.cli import flags
from pointproc.apps.cli.reporting import errors_reported, remarks_printed
from pointproc.utils import blas, progress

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


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        ctx.meta[flags.OFFERED] = flags.flags_of(command)
        ctx.with_resource(blas.one_thread)  # only now has the command imported its libraries
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take `--debug` from anywhere before `--`, as it is mostly added to the end of a command that failed."""
        end = args.index("--") if "--" in args else len(args)
        debug_first = sorted(args[:end], key=lambda arg: arg != "--debug")
        return super().parse_args(ctx, debug_first + args[end:])

    def invoke(self, ctx: click.Context) -> object:
        with errors_reported(debug=ctx.params["debug"]), remarks_printed(), progress.shown():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pointproc")
@click.option("--debug", is_flag=True, help="Show the traceback of an error. It may follow any command.")
def main(debug: bool) -> None:
    """Point processes for events, and stance and popularity for rumours."""
