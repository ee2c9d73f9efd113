"""The commands that hear calls: `transcribe` and `listen`."""

import asyncio
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from turntrack.cli.options import Host, Kafka, output
from turntrack.cli.options.groups import listed, pairs, repeated, with_groups
from turntrack.cli.options.preparing import Preparing
from turntrack.cli.options.reading import DayFirst, Encoding, Fields, Reading
from turntrack.core.errors import TurntrackError, require_extra

if TYPE_CHECKING:
    from turntrack.audio.recognisers import Recogniser


@dataclass
class Recognising:
    recogniser: Annotated[
        str,
        Option(
            envvar="TURNTRACK_RECOGNISER",
            metavar="NAME|DIR|URL",
            help="A Whisper model's name or folder, or a server with OpenAI's transcription interface.",
        ),
    ] = "small"
    recogniser_model: Annotated[
        str, Option(envvar="TURNTRACK_RECOGNISER_MODEL", metavar="NAME", help="The model to ask that server for.")
    ] = "whisper-1"
    language: Annotated[
        str | None,
        Option(envvar="TURNTRACK_LANGUAGE", metavar="CODE", help="Such as en. [default: found in each call]"),
    ] = None

    def __post_init__(self) -> None:
        require_extra("audio", "faster_whisper", "hearing calls")

    def open(self) -> "Recogniser":
        from turntrack.audio.recognisers import open_recogniser

        return open_recogniser(self.recogniser, self.language, self.recogniser_model)


@with_groups
def transcribe(
    path: Annotated[Path, Argument(metavar="PATH", help="A recording, or a folder of them.")],
    out: Annotated[Path, output("FILE", "The turns, as .csv, .tsv, .jsonl or .parquet.")],
    recognising: Recognising,
    preparing: Preparing,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="A table with each file's name, and its date, agent and queue.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A further column of that table for meta. May be repeated.")
    ] = None,
    field: Fields = None,
    day_first: DayFirst = None,
    encoding: Encoding = Reading.encoding,
) -> None:
    """Turn recordings into masked turns, ready for `learn`.

    It goes on where an earlier run stopped. A damaged file is named and passed over; the exit status is then 1.
    """
    from turntrack.audio.transcribing import Transcriber, read_table, recordings_in
    from turntrack.files.writers import format_of

    format_of(out)  # all that may be wrong is tried before a model is fetched
    recordings, prepare = recordings_in(path), preparing.preparer()
    reading = Reading(field=field, day_first=day_first, encoding=encoding)
    facts = read_table(replace(reading.source(table), meta_columns=keep or ()), recordings) if table else {}
    transcriber = Transcriber(recognising.open(), recognising.language, prepare, (recognising, prepare.settings))
    if transcriber.run(recordings, facts, out):
        raise Exit(1)


@with_groups
def listen(
    recognising: Recognising,
    broker: Annotated[
        str | None, Option(envvar="TURNTRACK_BROKER", metavar="HOST:PORT", help="Send the events to Kafka.")
    ] = None,
    prefix: Annotated[str, Option(envvar="TURNTRACK_PREFIX", help="Names the topics.")] = Kafka.prefix,
    to: Annotated[str | None, Option(metavar="URL", help="Send the events to `turntrack serve` instead.")] = None,
    port: Annotated[int, Option(envvar="TURNTRACK_PORT", min=0, max=65535)] = 8700,
    host: Host = "127.0.0.1",
    speaker: Annotated[list[str] | None, repeated("speaker", "TRACK=ROLE", "Such as inbound=agent.")] = None,
    max_calls: Annotated[
        int | None, Option(min=1, help="How many calls to carry at once. [default: as many as the machine can]")
    ] = None,
    public_url: Annotated[
        str | None, Option(envvar="TURNTRACK_PUBLIC_URL", metavar="URL", help="The address that Twilio was given.")
    ] = None,
) -> None:
    """Recognise live calls that come by WebSocket, and send their turns to Kafka or to `serve`.

    Any address but loopback needs a token in TURNTRACK_TOKEN, which is also sent to --to. Give Twilio's auth token in
    TURNTRACK_TWILIO_TOKEN to admit its streams by their signatures.
    """
    from turntrack.audio.listening import Listening, run_listener
    from turntrack.audio.sending import sending_to_server
    from turntrack.runtime.access import require_token
    from turntrack.runtime.exits import explaining_exit
    from turntrack.runtime.twilio import TwilioSignatures

    token, twilio_token = os.environ.get("TURNTRACK_TOKEN"), os.environ.get("TURNTRACK_TWILIO_TOKEN")
    require_token(host, token)
    if to:
        sending = sending_to_server(to, token)
    elif broker:
        from turntrack.kafka.replay import sending_events

        sending = sending_events(Kafka(broker, prefix).connection(), patient=True)
    else:
        raise TurntrackError("say where the turns go: --broker HOST:PORT for Kafka, or --to URL for `turntrack serve`")
    signatures = TwilioSignatures(twilio_token, public_url) if twilio_token else None
    roles = pairs(listed(speaker, "TURNTRACK_SPEAKERS"), "--speaker")
    settings = Listening(recognising.open(), recognising.language, roles, max_calls, token, signatures)
    with explaining_exit():
        asyncio.run(run_listener(settings, sending, host, port))
