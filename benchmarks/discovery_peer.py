"""BERTopic on the corpora of `benchmarks.discovery`, at each unit of text. Needs `pip install bertopic`."""

import argparse
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from benchmarks.discovery_scores import CORPORA, Task
from turntrack_training.corpus import utterances_of
from turntrack_training.labels.encoder import SentenceEncoder

MINILM = "hf:sentence-transformers/all-MiniLM-L6-v2"  # BERTopic's default, which knows only English
UNITS = {"calls": 10**6, "windows": 4, "turns": 1}  # in turns


def scores(task: Task, encoder: SentenceEncoder, size: int) -> Iterator[tuple[str, float]]:
    """With the two ordinary ways to ask BERTopic for a number of topics."""
    bertopic = import_module("bertopic")
    depths = np.concatenate([np.arange(len(call.utterances)) for call in task.calls])
    starts, unit_of_turn = np.flatnonzero(depths % size == 0), np.cumsum(depths % size == 0) - 1
    texts = np.array([said.text for said in utterances_of(task.calls)], object)
    documents = [" ".join(unit) for unit in np.split(texts, starts[1:])]
    embeddings = normalize(encoder(documents))

    model = bertopic.BERTopic(nr_topics=task.count + 1)  # it counts its outliers as a topic
    model.umap_model.random_state = 0
    found, _ = model.fit_transform(documents, embeddings)
    if -1 in found:
        found = model.reduce_outliers(documents, found, strategy="embeddings", embeddings=embeddings)
    yield "HDBSCAN", task.score(np.array(found, str)[unit_of_turn].tolist())

    reduced = model.umap_model.embedding_
    as_it_is = import_module("bertopic.dimensionality").BaseDimensionalityReduction()
    model = bertopic.BERTopic(umap_model=as_it_is, hdbscan_model=KMeans(task.count, n_init=10, random_state=0))
    found, _ = model.fit_transform(documents, reduced)
    yield "k-means", task.score(np.array(found, str)[unit_of_turn].tolist())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.discovery_peer", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME/train.jsonl.gz")
    every = [f"{name}:{unit}" for name in CORPORA[:-1] for unit in UNITS]
    parser.add_argument("runs", nargs="*", metavar="NAME:UNIT", default=every)
    options = parser.parse_args()
    encoder = SentenceEncoder(MINILM)
    encoder.max_pieces = 256  # as sentence-transformers has it
    for run in options.runs:
        name, unit = run.split(":")
        task = Task(options.folder / name / "train.jsonl.gz")
        found = ", ".join(f"{way} {score:.1f}" for way, score in scores(task, encoder, UNITS[unit]))
        print(f"{name}, {unit}: {found}", flush=True)


if __name__ == "__main__":
    main()
