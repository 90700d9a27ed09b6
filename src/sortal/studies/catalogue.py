"""Every study, by the name that `sortal study` takes. Nothing here loads NumPy.

A study is the module of its name, with `run(lab, *what_was_read)`, and `read(path)` if it takes data.
"""

from typing import NamedTuple


class Study(NamedTuple):
    subject: str
    address: str = ""
    """Where its data is published. Empty if it needs none."""
    layout: str = ""
    credit: str = ""
    sha256: str = ""
    """With this, the address is a zip archive that Sortal downloads by itself."""


_UCI = "https://archive.ics.uci.edu"
STUDIES = {
    "reuters": Study(
        "Li and Yang's eight classifiers, and whether their claims hold",
        "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/reuters.zip",
        "the folder with cats.txt, training/ and test/, or one with train.jsonl and test.jsonl",
        "Reuters-21578, Distribution 1.0, ApteMod split (Reuters Ltd., Carnegie Group and David Lewis), for research",
        "9a59a43823f02a6e2777075c989a3dc454e4b6f68e0332ee3c0e8264075b62f5",
    ),
    "heart": Study(
        "Kernel densities against Gaussian ones, and the bandwidth",
        f"{_UCI}/ml/machine-learning-databases/heart-disease/",
        "the folder with processed.cleveland.data and the other sites' processed files",
        "Heart Disease (Janosi, Steinbrunn, Pfisterer and Detrano), CC BY 4.0",
    ),
    "bbc": Study(
        "SVM, kNN and densities against the number of terms kept",
        "http://mlg.ucd.ie/files/datasets/bbc-fulltext.zip",
        "the folder with a folder of .txt files for each topic, or all.jsonl",
        "BBC news (Greene and Cunningham 2006); the rights are the BBC's",
    ),
    "connect-4": Study(
        "The kernel and the coding of categorical columns",
        f"{_UCI}/static/public/26/connect+4.zip",
        "connect-4.data or its folder (if it ends in .Z, uncompress it first)",
        "Connect-4 (John Tromp 1995)",
    ),
    "imdb": Study(
        "What bigrams, the weighting and a radial kernel each add",
        "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
        "the folder with pos/ and neg/ under train/ and test/, or one with train.jsonl and test.jsonl",
        "Large Movie Review Dataset (Maas et al. 2011)",
    ),
    "amazon-books": Study(
        "SVM, kNN and densities against the training size",
        "https://www.cs.jhu.edu/~mdredze/datasets/sentiment/",
        "the books folder with the unprocessed positive.review and negative.review, or all.jsonl",
        "Multi-Domain Sentiment Dataset, books (Blitzer, Dredze and Pereira 2007)",
    ),
    "unbalanced": Study(
        "Costs, sampling and a moved threshold, for a rare class",
        "https://www.openml.org/d/310",
        "mammography.csv, the ARFF file, or its folder",
        "Mammography (Woods et al. 1993)",
    ),
    "svm-lda-qda": Study("Whether SVMs converge to LDA and QDA as classes overlap (simulated)"),
}
