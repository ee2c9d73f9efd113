"""The `turntrack` command: how it starts, and how an error ends it."""

import io
import logging
import os
import signal
import sys

from turntrack.runtime.interrupts import on_interrupt


def main() -> None:
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # it would search every installed package for them
    with on_interrupt(signal.SIG_DFL):  # nothing needs clearing away yet, and a library would print a traceback
        from turntrack.cli.commands import app
        from turntrack.core.errors import TurntrackError

    logging.basicConfig(format="%(message)s")
    for package in ("turntrack", "turntrack_training"):
        logging.getLogger(package).setLevel(logging.INFO)
    for library in ("aiokafka", "asyncio", "gensim"):  # what matters of these reaches the user as an error of ours
        logging.getLogger(library).setLevel(logging.CRITICAL)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that is not UTF-8 still gets its table
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are cleared away
    try:
        app()
    except KeyboardInterrupt:  # before Typer has begun to watch for it
        sys.exit(128 + signal.SIGINT)
    except TurntrackError as error:
        sys.exit(f"turntrack: {' '.join(str(error).splitlines())}")
    except SystemExit as leaving:
        if isinstance(leaving.__context__, BrokenPipeError):  # Typer has made status 1 of it
            os._exit(141)
        raise
    except BrokenPipeError:
        os._exit(141)  # the reader has left, as `head` does; a normal exit would try to flush again
    except OSError as error:
        sys.exit(f"turntrack: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
