"""Free text as TF-IDF, with the formulas of scikit-learn's `TfidfVectorizer`."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool
from scipy import sparse

from graphssl.data.columns import Categories, one_hot

# The commonest words are kept. Edge features are dense, so they get fewer.
MAX_WORDS = {"node": 4096, "edge": 64}
# Chinese and Japanese have no spaces, so each of their characters is a word. Checkpoints rely on this pattern.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]{{2,}}")
_SENTENCE_WORDS = 6


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())


def _plain_words(text: str) -> int:
    return sum(not word[0].isdigit() and not (word[-1].isdigit() and len(word) < 5) for word in _words(text))


def is_free_text(column: Categories, numbers_are_words: bool = False) -> bool:
    """Return whether the column holds sentences, or phrases that mostly differ. URLs and codes are neither."""
    codes = np.unique(filled := column.codes[column.codes >= 0])
    sample = [column.names[code] for code in codes[:: max(len(codes) // 1000, 1)]]
    count = (lambda text: len(_words(text))) if numbers_are_words else _plain_words
    lengths = [count(text) if re.search(rf"[\s{_UNSPACED}]", text) else 1 for text in sample]
    length = sum(lengths) / max(len(lengths), 1)
    return len(codes) > 2 and (length >= _SENTENCE_WORDS or (length >= 1.75 and 2 * len(codes) > len(filled)))


def _counter(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(analyzer=_words, dtype=np.float64, **settings)


def fit_words(column: Categories, most: int) -> tuple[tuple[str, ...], tuple[float, ...]]:
    """Return the commonest words that are in at least two rows, and their inverse document frequencies."""
    codes, rows = np.unique(column.codes[column.codes >= 0], return_counts=True)
    texts, counter = [column.names[code] for code in codes], _counter(binary=True)
    if not any(map(_words, texts)):
        return (), ()
    documents = counter.fit_transform(texts).T @ rows
    kept = np.sort(np.argsort(-documents, kind="stable")[: min(most, np.sum(documents > 1))])
    idf = np.log((1 + rows.sum()) / (1 + documents[kept])) + 1
    return tuple(counter.get_feature_names_out()[kept].tolist()), tuple(idf.tolist())


def tf_idf(column: Categories, words: Sequence[str], idf: Sequence[float]) -> sparse.csr_array:
    counts = sparse.csr_array(_counter(vocabulary=words).transform(column.names)) @ sparse.diags_array(list(idf))
    return (one_hot(column.codes, len(column.names)) @ unit_rows(counts)).sorted_indices()


def contains_any_word(texts: Sequence[str], words: Sequence[str]) -> Bool[np.ndarray, " texts"]:
    known = set(words)
    return np.array([not known.isdisjoint(_words(text)) for text in texts], bool)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    length = np.sqrt(matrix.power(2).sum(axis=1))
    return sparse.csr_array(matrix.multiply(1 / np.where(length > 0, length, 1)[:, None]))
