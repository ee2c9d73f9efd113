"""`--help` under headings. Typer has them only in its rich mode, which also draws a box around a usage error."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand

_LONG = 10  # options; fewer are easier to read as one list


class OptionsByHeading(TyperCommand):
    """A long command's own options come first, and then those that have a `rich_help_panel`."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters = self.get_params(ctx)
        if len(parameters) <= _LONG:
            super().format_options(ctx, formatter)
            return
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list, Arguments=[], Options=[])
        for parameter in parameters:
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
