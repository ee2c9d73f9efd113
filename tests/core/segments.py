"""The segments that a call's tags should give, worked out apart from the step."""

from turntrack.core.updates import Segment


def segments_of(tags, speakers):
    segments = []
    for turn, (tag, speaker) in enumerate(zip(tags, speakers, strict=True)):
        if tag[0] == "B":
            segments.append(Segment(len(segments), tag[2:], turn, turn, speaker))
        elif tag[0] == "I":
            segments[-1].end = turn
    return segments
