"""Peers on the corpora of `benchmarks.discovery`: k-means, and BERTopic, which needs `pip install bertopic`."""

import argparse
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from benchmarks.discovery_scores import MINILM, RUNS, Task
from turntrack.intake.words import shown_words
from turntrack_training.chain import Array
from turntrack_training.corpus import utterances_of
from turntrack_training.encoder.teacher import Teacher

SEEDS = (0, 1, 2)
# In turns: the unit of text, where it is not the whole call.
WINDOWS = {"star": 4, "multiwoz": 4, "crosswoz": 4, "switchboard-joined": 40}


def by_words(documents: list[str], count: int) -> Array:
    counts = TfidfVectorizer(analyzer=shown_words, sublinear_tf=True, min_df=2, max_df=0.3).fit_transform(documents)
    return np.asarray(normalize(TruncatedSVD(max(30, 2 * count), random_state=0).fit_transform(counts)))


def by_bertopic(documents: list[str], embeddings: Array, count: int, seed: int) -> Iterator[tuple[str, Array]]:
    """With the two ordinary ways to ask it for a number of topics."""
    bertopic = import_module("bertopic")
    model = bertopic.BERTopic(nr_topics=count + 1)  # it counts its outliers as a topic
    model.umap_model.random_state = seed
    found, _ = model.fit_transform(documents, embeddings)
    if -1 in found:
        found = model.reduce_outliers(documents, found, strategy="embeddings", embeddings=embeddings)
    yield "BERTopic with HDBSCAN", found

    reduced = model.umap_model.embedding_
    as_it_is = import_module("bertopic.dimensionality").BaseDimensionalityReduction()
    model = bertopic.BERTopic(umap_model=as_it_is, hdbscan_model=KMeans(count, n_init=10, random_state=seed))
    yield "BERTopic with k-means", model.fit_transform(documents, reduced)[0]


def scores(task: Task, window: int, encoder: str | None, with_bertopic: bool) -> dict[str, list[float]]:
    depths = np.concatenate([np.arange(len(call.utterances)) for call in task.calls])
    starts, unit_of_turn = np.flatnonzero(depths % window == 0), np.cumsum(depths % window == 0) - 1
    texts = np.array([said.text for said in utterances_of(task.calls)], object)
    documents = [" ".join(unit) for unit in np.split(texts, starts[1:])]
    embeddings = np.empty(0)
    if encoder or with_bertopic:
        encode = Teacher(encoder or MINILM)  # BERTopic's default, which knows only English
        encode.model.max_seq_length = 256  # its own default
        embeddings = normalize(encode(documents))
    points = embeddings if encoder else by_words(documents, task.count)
    found: dict[str, list[float]] = {}
    for seed in SEEDS:
        ways = [("k-means", KMeans(task.count, n_init=10, random_state=seed).fit_predict(points))]
        ways += by_bertopic(documents, embeddings, task.count, seed) if with_bertopic else []
        for way, topics in ways:
            found.setdefault(way, []).append(task.score(np.array(topics, str)[unit_of_turn].tolist()))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.discovery_peer", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME/train.jsonl.gz")
    parser.add_argument("runs", nargs="*", default=list(RUNS))
    parser.add_argument("--bertopic", action="store_true")
    options = parser.parse_args()
    for name in options.runs:
        corpus, encoder = RUNS[name]
        task = Task(options.folder / corpus / "train.jsonl.gz")
        found = scores(task, WINDOWS.get(corpus, 10**6), encoder, options.bertopic)
        print(f"{name}: " + ", ".join(f"{way} {np.mean(each):.1f}" for way, each in found.items()), flush=True)


if __name__ == "__main__":
    main()
