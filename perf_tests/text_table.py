"""The table of docs/performance.md for the co-occurrence of words in a text."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from peers import median_ms
from runs import Lines, header, row

BEST = 5


def write_text(path: Path, lines: int, words: int, vocabulary: int) -> None:
    """Writes lines of `words` words on average, whose frequencies follow Zipf's law."""
    rng = np.random.default_rng(1)
    chances = 1 / np.arange(1, vocabulary + 1)
    lengths = 1 + rng.poisson(words - 1, lines)
    drawn = rng.choice(vocabulary, lengths.sum(), p=chances / chances.sum())
    parts = np.split(drawn, lengths.cumsum()[:-1])
    path.write_text("".join(" ".join(f"w{word}" for word in part) + "\n" for part in parts))


def read_matrix(path: Path) -> Any:
    """Returns the sparse matrix of terms by documents, with the terms in knode's order."""
    from sklearn.feature_extraction.text import CountVectorizer

    reader = CountVectorizer(binary=True, dtype=np.int32)
    return reader.fit_transform(path.read_text().splitlines()).T.tocsr()


def best_scores(matrix: Any, counts: Any, term: int) -> Any:
    """Returns the highest Jaccard scores of one term, from the product's counts."""
    totals, own = np.diff(matrix.indptr), slice(*counts.indptr[term : term + 2])
    partners, common = counts.indices[own], counts.data[own]
    scores = common / (totals[term] + totals[partners] - common)
    return np.sort(scores[partners != term])[::-1][:BEST]


def cpu(program: str) -> Lines:
    with tempfile.TemporaryDirectory() as name:
        yield from measure(Path(program).with_name("knode"), Path(name), lines=10**5)


def measure(knode: Path, folder: Path, lines: int) -> Lines:
    import h5py

    import knode as kn

    text, output = folder / "text.txt", folder / "best.h5"
    write_text(text, lines, words=20, vocabulary=60_000)
    command = [str(knode), "cooccur", str(text), "--top", str(BEST), "--quiet", "-o", str(output)]
    whole = median_ms(lambda: subprocess.run(command, check=True))
    matrix = read_matrix(text)
    transpose = matrix.T.tocsr()
    counts = matrix @ transpose
    with h5py.File(output) as file:
        for term in range(0, matrix.shape[0], 997):
            expected = best_scores(matrix, counts, term)
            if not np.array_equal(file["outputs/top_k/values"][term][: len(expected)], expected):
                raise RuntimeError(f"knode and SciPy disagree on term {term}")

    def count() -> Any:
        return np.asarray(
            kn.strongest_associations(matrix.indptr, matrix.indices, lines, k=BEST).indices
        )

    counting, product = median_ms(count), median_ms(lambda: matrix @ transpose)
    reading = median_ms(lambda: read_matrix(text))
    yield f"The text has {matrix.shape[0]:,} terms, of which {counts.nnz:,} pairs share a line.\n"
    yield header("From", "knode ms", "Peer", "Peer ms", "Speed-up")
    yield row("The matrix", counting, "SciPy", product, product / counting)
    both = reading + product
    yield row("The text", whole, "scikit-learn and SciPy", both, both / whole)
