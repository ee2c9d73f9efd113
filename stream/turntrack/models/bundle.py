"""The bundle format: a folder of ONNX graphs and vocabularies, and the manifest that describes them."""

import hashlib
import json
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StringConstraints, ValidationError, model_validator

from turntrack.core.errors import TurntrackError, explain
from turntrack.core.reading import HORIZON
from turntrack.models.preparation import Preparation
from turntrack.runtime.atomic import replacing
from turntrack_models import DEFAULT_BUNDLE

FORMAT = 1
MANIFEST = "manifest.json"
BUNDLE = "bundle"  # the subfolder in which `learn` keeps its bundle
ENCODER = "sentences.onnx"  # the role of the sentence encoder, which several models of a bundle may share
MAX_STATES = 255  # a state is one byte of a session's path
MAX_SIGNALS = 100
MAX_WINDOW = 50  # so that the largest session record fits a Kafka message
_RESTORE = "copy the bundle again, or train a new one"


class Stored(BaseModel):
    name: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]
    sha256: str


class Part(BaseModel):
    """What the kinds of model have in common."""

    id: str = ""
    files: dict[str, Stored] = {}
    speakers: list[str]
    window: int = Field(ge=1, le=2 * MAX_WINDOW, description="Turns to keep")
    settings: dict[str, Any] = {}
    credit: str = ""
    scores: dict[str, float] = {}
    preparation: Preparation = Field(default_factory=Preparation, description="Of its training text")

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any) -> Any:
        """Bundles up to 0.3 kept the level of privacy alone."""
        if isinstance(fields, dict) and "privacy" in fields:
            return {"preparation": {"privacy": fields["privacy"]}} | fields
        return fields


class TopicPart(Part):
    tags: list[Annotated[str, StringConstraints(pattern=r"^(O|[BI]-.+)$")]]
    context: int = Field(ge=1, description="Turns whose pooled features one step reads")
    width: int = Field(ge=1, description="Of the widest filter")
    topic_weight: float = Field(ge=0, description="What a right topic is worth in decoding, beside a right tag")
    lags: int = Field(default=0, ge=0, le=HORIZON, description="Earlier turns that a step tags again")
    tells_unfamiliar: bool = False
    least_turns: int = Field(default=1, ge=1, description="A topic with fewer turns in a call is a passing remark")
    late_beginning: float = Field(default=0.001, gt=0, le=1, description="Share of an I tag that counts for its B")
    warnings: list[str] = Field(default=[], description="Why not to trust it, for whoever reads its results")

    @property
    def topics(self) -> list[str]:
        return sorted({tag[2:] for tag in self.tags if tag != "O"})


class State(BaseModel):
    name: str = Field(min_length=1, max_length=80)
    words: list[str]
    speaker: str
    share: float
    former_names: list[str] = []  # which rules may still use
    named_by: str = Field(default="user", description='"user", "turntrack", "quotation", or a language model')

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any) -> Any:
        """Bundles up to 0.3 do not say who named a state. Training then named it by a line of its speaker."""
        if not isinstance(fields, dict) or "named_by" in fields or fields.get("former_names"):
            return fields
        is_quotation = str(fields.get("name")).startswith((f"{str(fields.get('speaker'))[:30]}: ", "state "))
        return fields | {"named_by": "quotation"} if is_quotation else fields


class StatePart(Part):
    states: list[State] = Field(min_length=1, max_length=MAX_STATES)
    transitions: list[list[float]] = Field(
        description="Expected counts; the last row starts a call, the last column ends it"
    )

    @property
    def names(self) -> list[str]:
        return [state.name for state in self.states]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(self.names)) < len(self.states):
            raise ValueError("two states have the same name")
        if {len(self.transitions), *map(len, self.transitions)} != {len(self.states) + 1}:
            raise ValueError("the transitions do not match the states")
        return self


class _MeasuredShare(BaseModel):
    """A share with its 95% interval, from so many turns that a person checked."""

    share: float
    low: float
    high: float
    turns: int

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()} {self.share:.0%} ({100 * self.low:.0f} to {self.high:.0%})"


class Precision(_MeasuredShare):
    """The share of a signal's matches that are right."""


class Recall(_MeasuredShare):
    """The share of the turns with a signal that its detector finds."""


class Signal(BaseModel):
    name: str = Field(min_length=1, max_length=80)
    speaker: str | None = None
    share: float = Field(default=0.0, description="Of the training calls, those that had it")
    ready: bool = Field(default=False, description="Its detector is the shipped one, perhaps extended")
    precision: Precision | None = None
    recall: Recall | None = None

    @property
    def label(self) -> str:
        """Its name, for wherever it is counted."""
        return self.name if self.precision else f"{self.name} (unchecked)"

    @property
    def trust(self) -> str:
        return f"{self.precision}, {self.recall or 'recall not measured'}" if self.precision else "unchecked"


class SignalPart(Part):
    speakers: list[str] = []
    window: int = 1
    signals: list[Signal] = Field(min_length=1, max_length=MAX_SIGNALS)

    @property
    def names(self) -> list[str]:
        return [signal.name for signal in self.signals]


class Manifest(BaseModel):
    format: int = FORMAT
    topics: TopicPart | None = None
    states: StatePart | None = None
    signals: SignalPart | None = None

    @property
    def parts(self) -> list[Part]:
        """The models that give updates. A bundle needs one, since signals go out on another model's update."""
        return [part for part in (self.topics, self.states) if part]

    @property
    def all_parts(self) -> list[Part]:
        return [*self.parts, self.signals] if self.signals else self.parts

    @property
    def preparation(self) -> Preparation:
        return reduce(Preparation.joined, (part.preparation for part in self.all_parts), Preparation())

    @property
    def file_names(self) -> set[str]:
        return {stored.name for part in self.all_parts for stored in part.files.values()}


def locate(folder: Path) -> Path:
    """The folder that holds the manifest, which is a subfolder if `learn` wrote it."""
    return folder / BUNDLE if (folder / BUNDLE / MANIFEST).is_file() else folder


class Bundle:
    """A bundle on disk. Each file is checked against its hash as it is read."""

    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = locate(Path(folder or DEFAULT_BUNDLE))
        self.manifest = _read_manifest(self.folder)
        if not self.manifest.parts:
            raise TurntrackError(f"the bundle {self.folder} holds no model: {_RESTORE}")

    def read(self, part: Part, role: str) -> bytes:
        stored = part.files.get(role)
        if stored is None or not (self.folder / stored.name).is_file():
            raise TurntrackError(f"the bundle {self.folder} lacks {stored.name if stored else role}: {_RESTORE}")
        content = (self.folder / stored.name).read_bytes()
        if hashlib.sha256(content).hexdigest() != stored.sha256:
            raise TurntrackError(f"{self.folder / stored.name} is damaged, as its hash differs: {_RESTORE}")
        return content

    def word_shares(self, part: Part) -> dict[str, float]:
        """The vocabulary in the order of its ids, with the share of training calls that use each word."""
        shares: dict[str, float] = json.loads(self.read(part, "vocabulary.json"))
        return shares

    def topic_part(self) -> TopicPart:
        if self.manifest.topics is None:
            raise TurntrackError(f"the bundle {self.folder} has no topic model: run `turntrack train topics`")
        return self.manifest.topics

    def state_part(self) -> StatePart:
        if self.manifest.states is None:
            raise TurntrackError(f"the bundle {self.folder} has no state model: run `turntrack train states`")
        return self.manifest.states

    def signal_part(self) -> SignalPart:
        if self.manifest.signals is None:
            raise TurntrackError(f"the bundle {self.folder} has no signals: run `turntrack train signals`")
        return self.manifest.signals

    def rename_states(self, names: Mapping[str, str]) -> None:
        """Rename states, each given by its id or its present name."""
        part = self.state_part()
        ids = {name: state for state, name in enumerate(part.names)} | {str(i): i for i in range(len(part.states))}
        for old, new in names.items():
            if old not in ids:
                raise TurntrackError(f"there is no state {old!r}: `turntrack states` lists them")
            state = part.states[ids[old]]
            state.former_names = [name for name in [*state.former_names, state.name] if name != new.strip()]
            state.name, state.named_by = new.strip(), "user"
        try:
            _write_manifest(self.folder, Manifest.model_validate(self.manifest.model_dump()))
        except ValidationError as error:
            raise TurntrackError(f"nothing was renamed: {explain(error)}") from None


def preparation_in(folder: Path | None) -> Preparation:
    """That of the bundle in a folder, which may be one that training has yet to fill."""
    if folder is None or not (locate(folder) / MANIFEST).exists():
        return Preparation()
    return _read_manifest(locate(folder)).preparation


def check_writable(folder: Path) -> None:
    """Fail before training where `save` would fail after it."""
    folder.mkdir(parents=True, exist_ok=True)
    if (locate(folder) / MANIFEST).exists():
        _read_manifest(locate(folder))


def save(folder: Path, part: TopicPart | StatePart | SignalPart, files: Mapping[str, bytes]) -> None:
    """Put one model into a bundle, and leave the others as they are.

    Files are named after the model and the manifest is replaced last, so an interruption leaves the old bundle whole.
    """
    check_writable(folder)
    folder = locate(folder)
    kind = "topics" if isinstance(part, TopicPart) else "states" if isinstance(part, StatePart) else "signals"
    hashes = {role: hashlib.sha256(content).hexdigest() for role, content in files.items()}
    part.id = hashlib.sha256("".join(hashes.values()).encode()).hexdigest()[:12]
    part.files = {
        role: Stored(name=f"{sha256[:12]}.{role}" if role == ENCODER else f"{kind}-{part.id}.{role}", sha256=sha256)
        for role, sha256 in hashes.items()
    }
    for role, content in files.items():
        with replacing(folder / part.files[role].name) as draft:
            draft.write_bytes(content)
    old = _read_manifest(folder) if (folder / MANIFEST).exists() else Manifest()
    new = old.model_copy(update={kind: part})
    _write_manifest(folder, new)
    for name in old.file_names - new.file_names:
        (folder / name).unlink(missing_ok=True)


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise TurntrackError(f"{folder} is not a bundle, as it has no {MANIFEST}: `turntrack train` makes one")
    try:
        document = json.loads(path.read_bytes())
        version = document["format"]
        if version != FORMAT:
            raise TurntrackError(
                f"the bundle {folder} has format {version}, and this release reads {FORMAT}: upgrade turntrack"
            )
        return Manifest.model_validate(document)
    except ValidationError as error:
        raise TurntrackError(f"{path} is damaged ({explain(error)}): {_RESTORE}") from None
    except (ValueError, KeyError, TypeError):
        raise TurntrackError(f"{path} is damaged, or is not a turntrack manifest: {_RESTORE}") from None


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(manifest.model_dump_json(indent=1, exclude_none=True) + "\n", encoding="utf-8")
