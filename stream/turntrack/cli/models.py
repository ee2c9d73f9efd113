"""The commands that train, score and describe models."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from turntrack.cli import tables
from turntrack.cli.help import OptionsByHeading
from turntrack.cli.labels import Encoder
from turntrack.cli.options import Corpora, File, Json, Model, Seed, output
from turntrack.cli.options.groups import pairs, with_groups
from turntrack.cli.options.llm import Llm
from turntrack.core.errors import TurntrackError, require_extra
from turntrack.models.bundle import MAX_STATES, Bundle

train = Typer(help="Train a model into a bundle. All kinds may share one.", no_args_is_help=True, rich_markup_mode=None)
Out = Annotated[Path, output("DIR", "The bundle to write into.")]
Dev = Annotated[Path | None, Option(metavar="FILE", help="For early stopping. [default: 15% of the sessions]")]
Window = Annotated[
    int | None,
    Option(
        "--window",
        "--h",
        help="Turns that each tag is computed from: the paper's h. The default architecture remembers the whole call, "
        "and uses its window only to take over open calls from another bundle. [default: 10]",
    ),
]
Epochs = Annotated[int | None, Option(min=1, help="At most. [default: the architecture's]")]
Credit = Annotated[str, Option(help="Where the data came from; kept in the bundle.")]


@train.command("topics", cls=OptionsByHeading)
@with_groups
def train_topics(
    file: File,
    out: Out,
    corpora: Corpora,
    dev: Dev = None,
    arch: Annotated[
        str, Option(metavar="NAME", help="default, or a row of the paper such as cnn or bi-lrcn.")
    ] = "default",
    window: Window = None,
    epochs: Epochs = None,
    vectors: Annotated[str | None, Option(help="encoder, random, svd, word2vec, a file or hf:NAME.")] = None,
    seed: Seed = 0,
    credit: Credit = "",
    as_json: Json = False,
    encoder: Encoder = None,
) -> None:
    """Train a topic tracker on dialogues, of which some have tags. The same command goes on after an interruption."""
    require_extra("train", "torch", "training")
    corpora.inherit(out)
    corpus, held_out = corpora.read(file), dev and corpora.read(dev)
    from turntrack_training.discovery.topics_file import warnings_about
    from turntrack_training.topics import training

    scores = training.train_topics(
        corpus,
        out,
        dev=held_out,
        arch=arch,
        window=window,
        epochs=epochs,
        vectors=vectors,
        seed=seed,
        credit=credit,
        encoder=encoder,
        warnings=warnings_about(file),
    )
    tables.show(scores, as_json, tables.topic_scores)


@train.command("states", cls=OptionsByHeading)
@with_groups
def train_states(
    file: File,
    out: Out,
    corpora: Corpora,
    llm: Llm,
    states: Annotated[str | None, Option(metavar="J", help="How many, or auto. [default: 24, or as before]")] = None,
    arch: Annotated[str, Option(help="hssm, or hsm for the model without transitions.")] = "hssm",
    method: Annotated[str, Option(help="exact, or paper for contrastive divergence or SAP.")] = "exact",
    restarts: Annotated[int | None, Option(min=1, help="Starts to choose the best of.")] = None,
    earlier: Annotated[
        Path | None, Option("--from", metavar="DIR", help="Keep the state ids of this bundle. [default: --out]")
    ] = None,
    seed: Seed = 0,
    credit: Credit = "",
) -> None:
    """Find the states that calls pass through. Needs no labels."""
    require_extra("train", "torch", "training")
    if states not in (None, "auto") and not (str(states).isdecimal() and 2 <= int(str(states)) <= MAX_STATES):
        raise TurntrackError(f"--states takes auto, or a number from 2 to {MAX_STATES}")
    corpora.inherit(out)
    language_model, corpus = llm.model(), corpora.read(file)
    from turntrack_training.states import training

    count = training.suggest_states(corpus, seed) if states == "auto" else int(states) if states else None
    training.train_states(
        corpus,
        out,
        states=count,
        arch=arch,
        method=method,
        restarts=restarts,
        earlier=earlier,
        seed=seed,
        credit=credit,
        llm=language_model,
    )
    tables.states(Bundle(out))


@train.command("signals", cls=OptionsByHeading)
@with_groups
def train_signals(
    file: File,
    out: Out,
    corpora: Corpora,
    signals: Annotated[
        Path | None, Option(metavar="FILE", help="Your signals' examples, in TOML. Without it, the ready ones alone.")
    ] = None,
    encoder: Encoder = None,
    seed: Seed = 0,
) -> None:
    """Learn what a turn does or means, from a few examples and your calls. Needs no labels."""
    require_extra("train", "sklearn", "training")
    from turntrack_training.signals import training
    from turntrack_training.signals.file import read_signals

    corpora.inherit(out)
    if signals:
        read_signals(signals)  # a mistake in it should not wait for the calls to be read
    corpus, prepare = corpora.read(file), corpora.preparer()
    tables.signals(training.train_signals(corpus, out, signals=signals, encoder=encoder, seed=seed, prepare=prepare))


@with_groups
def evaluate(file: File, corpora: Corpora, model: Model = None, as_json: Json = False) -> None:
    """Score a bundle on dialogues, through the ONNX graphs that serve it."""
    corpora.inherit(model)
    corpus = corpora.read(file)
    from turntrack_training import evaluation

    tables.show(evaluation.evaluate(corpus, model), as_json, tables.evaluation)


@with_groups
def compare(
    file: File,
    corpora: Corpora,
    train_file: Annotated[
        Path | None, Option("--train", metavar="FILE", help="What --arch and --states train on.")
    ] = None,
    dev: Dev = None,
    arch: Annotated[
        list[str] | None, Option(metavar="NAME", help="A topic architecture, or all. May be repeated.")
    ] = None,
    model: Annotated[list[Path] | None, Option(metavar="DIR", help="A trained bundle. May be repeated.")] = None,
    states: Annotated[
        list[int] | None,
        Option(metavar="J", min=2, max=MAX_STATES, help="Compare state models instead. May be repeated."),
    ] = None,
    window: Window = None,
    epochs: Epochs = None,
    out: Annotated[Path | None, output("DIR", "Keep the topic models here, and go on from them.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Compare models on the dialogues of FILE, as the two papers do."""
    require_extra("train", "torch", "comparing")
    if bool(states) == bool(arch or model) or bool(train_file) != bool(arch or states):
        raise TurntrackError("give --model bundles, or --train with --arch names, or --train with --states")
    corpora.inherit(model[0] if model else None)
    test, corpus = corpora.read(file), corpora.read(train_file) if train_file else []
    if states:
        from turntrack_training.states.comparisons.table import compare_states

        tables.show(compare_states(corpus, test, states, seed), as_json, tables.state_comparison)
        return
    from turntrack_training.topics.comparisons.table import compare_topics

    with tempfile.TemporaryDirectory() as scratch:
        held_out, folder = corpora.read(dev) if dev else None, out or Path(scratch)
        results = compare_topics(test, model or [], arch or [], corpus, held_out, folder, window, epochs, seed)
    tables.show(results, as_json, tables.topic_comparison)


def states(
    model: Model = None,
    rename: Annotated[list[str] | None, Option(metavar="STATE=NAME", help="By id or name. May be repeated.")] = None,
    as_json: Json = False,
) -> None:
    """List a bundle's states, or rename them."""
    bundle = Bundle(model)
    if rename and model is None:
        raise TurntrackError(f"the shipped bundle stays as it is: copy {bundle.folder}, and name the copy in --model")
    part = bundle.state_part()
    if rename:
        bundle.rename_states(pairs(rename, "--rename"))
    if as_json:
        print(json.dumps([{"state": index} | state.model_dump() for index, state in enumerate(part.states)]))
    else:
        tables.states(bundle)
