"""A call's state path in bounded space: Viterbi decoding that settles turns once they are far enough back."""

from turntrack.core.session import Session, Turn
from turntrack.core.updates import Stay

MAX_OPEN_TURNS = 48
SETTLE_TURNS = 24
MAX_RUNS = 256


def extend(turns: list[Turn], pointers: list[bytes], best: list[int], last: list[int]) -> None:
    """Add each turn to its call's path. The other lists have a value for each turn, as `StatePath` describes them."""
    for row, turn in enumerate(turns):
        path = turn.session.path
        path.pointers += pointers[row]
        path.states, path.best, path.last = len(pointers[row]), best[row], last[row]
        if len(path.pointers) > MAX_OPEN_TURNS * path.states:
            settle(turn.session, path.best, SETTLE_TURNS)


def settle(session: Session, final_state: int, turns: int | None = None) -> None:
    """Fix the states of the oldest open turns, or of all of them."""
    path = session.path
    if not path.pointers:
        return
    pointers, state, states = path.pointers, final_state, [final_state]
    for row in range(len(pointers) - 2 * path.states, -1, -path.states):
        states.append(state := pointers[row + state])
    settled = states[::-1][:turns]
    runs = bytearray(path.runs)
    for state in settled:
        if runs and runs[-2] == state and runs[-1] < 255:
            runs[-1] += 1
        else:
            runs.extend((state, 1))
    if len(runs) > 2 * MAX_RUNS:
        session.note_cut("path")
    path.runs = bytes(runs[-2 * MAX_RUNS :])
    path.pointers = path.pointers[len(settled) * path.states :]


def finish(session: Session) -> list[Stay]:
    """The path of an ended call. Each state has its number for a name."""
    settle(session, session.path.last)
    stays: list[Stay] = []
    for state, turns in zip(session.path.runs[::2], session.path.runs[1::2], strict=True):
        if stays and stays[-1].state == state:  # a run is stored in pieces of 255 turns
            stays[-1].turns += turns
        else:
            stays.append(Stay(state, str(state), turns))
    return stays
