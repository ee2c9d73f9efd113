"""The DSTC4 TourSG layout: a folder for each session, with a `log.json`."""

import json

from turntrack.core.errors import TurntrackError
from turntrack.files.entries import Entry

# Kim et al. name seven topics and "other", which makes 7 x {B, I} + O = 15 classes. ITINERARY is the one of the
# corpus's eight topics that they do not name, so it is their "other".
TOPICS = {
    "OPENING": "OPEN",
    "CLOSING": "CLOSE",
    "ACCOMMODATION": "ACCO",
    "ATTRACTION": "ATTR",
    "FOOD": "FOOD",
    "SHOPPING": "SHOP",
    "TRANSPORTATION": "TRSP",
    "ITINERARY": None,
}


def read_log(name: str, session_id: str, text: str) -> list[Entry]:
    """Entries are numbered by utterance. A `target_bio` of O is O, whatever the topic."""
    entries, number = [], 0
    try:
        for number, utterance in enumerate(json.loads(text)["utterances"], 1):
            bio = utterance["segment_info"]["target_bio"].upper()
            topic = None if bio == "O" else TOPICS[utterance["segment_info"]["topic"].upper()]
            fields = {
                "session_id": session_id,
                "speaker": utterance["speaker"].lower(),
                "text": utterance["transcript"],
                "tag": {"B": f"B-{topic}", "I": f"I-{topic}"}[bio] if topic else "O",
            }
            entries.append(Entry(name, number, fields))
    except json.JSONDecodeError as error:
        raise TurntrackError(f"{name}, line {error.lineno}: not JSON: {error.msg}") from None
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else "a field has the wrong type"
        raise TurntrackError(f"{name}, utterance {number}: not a TourSG log, as {cause}") from None
    return entries
