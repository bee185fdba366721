"""Makes Click's options and help from the declared options."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from foldmaker.cli.short_help import short_help
from foldmaker.options.bundle import DECLARED
from foldmaker.options.groups import OUTPUT, REPORTING, SECTIONS
from foldmaker.options.keywords import options_taken
from foldmaker.options.kinds import Option
from foldmaker.options.sklearn_names import sklearn_advice
from foldmaker.util.messages import SHORT_FLAGS, long_flag, printable, using_cli_flags, with_flags

SectionOption = tuple[str, click.Option]


def _only_one(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Return an option's one value. Raise if it has several, since Click would silently take the last."""
    if len(set(values)) > 1:
        raise click.UsageError(f"{'/'.join(option.opts)} takes one value, but was given {len(values)}.", context)
    return values[0] if values else None


def _as_click(option: Option, default: Any) -> click.Option:
    kind = option.kind
    names = [long_flag(option.name), option.name]
    if option.name in SHORT_FLAGS:
        names.insert(0, SHORT_FLAGS[option.name])
    with using_cli_flags():
        text = with_flags(option.help)
    if kind.typed_as is bool:
        return click.Option(names, is_flag=True, help=text)
    if kind.repeats:
        return click.Option(names, metavar=kind.metavar, help=f"{text} Repeatable.", multiple=True)
    if default is not None:
        text += f"  [default: {default}]"
    return click.Option(names, metavar=kind.metavar, help=text, type=kind.typed_as, multiple=True, callback=_only_one)


def output_option(metavar: str, text: str, required: bool = False) -> SectionOption:
    names = ["-o", "--output"]
    return OUTPUT, click.Option(names, metavar=metavar, help=text, required=required, multiple=True, callback=_only_one)


JSON = REPORTING, click.Option(["--json"], is_flag=True, help="Print the result as JSON on standard output.")
QUIET = REPORTING, click.Option(["-q", "--quiet"], is_flag=True, help="Print nothing but errors.")


class SectionedCommand(click.Command):
    """A command with the options of a public function. -h shows the common ones, and --help all, in sections."""

    def __init__(
        self,
        *args: Any,
        like: str,
        own: Iterable[SectionOption],
        examples: Iterable[str],
        files: bool = False,
        optional_file: str | None = None,  # the name of a second one
        defaults: dict[str, Any] | None = None,  # where the command's differ from those declared
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.examples = examples
        self.options = list(own)
        for name in options_taken(like):
            option = DECLARED[name]
            self.options.append((option.section, _as_click(option, (defaults or {}).get(name, option.default))))
        self.params += [
            click.Argument(["file"], nargs=-1 if files else 1, required=True),
            *([click.Argument([optional_file], required=False)] if optional_file else []),
            *(option for _, option in self.options),
            click.Option(["-h"], is_flag=True, is_eager=True, expose_value=False, callback=self._show_short_help),
        ]

    def _show_short_help(self, context: click.Context, option: click.Parameter, is_asked: bool) -> None:
        if is_asked and not context.resilient_parsing:
            click.echo(short_help(self, context, self.examples))
            context.exit()

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(context, args)
        except click.NoSuchOption as error:
            name = error.option_name.lstrip("-").replace("-", "_")
            instead = sklearn_advice(name, [str(option.name) for option in self.params])
            if instead is None or not error.option_name.startswith("--"):
                raise
            raise click.UsageError(f"{self.name} takes no option {error.option_name}. {instead}", context) from None

    def format_help(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_usage(context, formatter)
        with formatter.section("Examples"):
            formatter.write("".join(f"  foldmaker {self.name} {example}\n" for example in self.examples))
        self.format_help_text(context, formatter)
        for title in SECTIONS:
            records = [option.get_help_record(context) for section, option in self.options if section == title]
            if records:
                with formatter.section(title):
                    formatter.write_dl([record for record in records if record])


class Program(click.Group):
    """The command group. While it runs, messages name options as flags."""

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _escaped_errors():
            return super().make_context(*args, **kwargs)

    def invoke(self, context: click.Context) -> Any:
        with using_cli_flags(), _escaped_errors():
            return super().invoke(context)


@contextmanager
def _escaped_errors() -> Iterator[None]:
    """Escape Click's usage errors. They repeat a wrong argument as it was typed, which could drive the terminal."""
    try:
        yield
    except click.UsageError as error:
        error.message = "\n".join(map(printable, error.message.split("\n")))  # type: ignore[misc]
        raise
