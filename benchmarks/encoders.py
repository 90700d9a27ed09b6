"""`--encoder auto` beside words alone and a sentence-transformers script: python -m benchmarks.encoders [PART...]"""

import argparse
import os
import random
import warnings
from functools import cache, partial
from statistics import fmean, median

import numpy as np

import sortal
from benchmarks.data import TINY, data_file, first_of_each, read, write
from benchmarks.processes import python, scratch
from benchmarks.processes import sortal as command
from benchmarks.scoring import scores, shown
from benchmarks.timing import timed
from sortal.encoders.hub import ENGLISH, MULTILINGUAL
from sortal.encoders.network import integers_pay
from sortal.estimators import TextEncoder
from sortal.model.predicting import predict_data
from sortal.reading.raw.options import ReadOptions
from sortal.runners.cache import VectorCache
from sortal.runners.progress import Progress
from sortal.runners.threads import Runner

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER = os.environ.get("SORTAL_BENCH_ENCODER", "auto")
TEN_A_CLASS = {"banking77": "0.835", "hwu64": "0.820", "trec": "0.620", "tweeteval-emotion": "0.590"}
WHOLE = {
    "banking77": "0.941",
    "hwu64": "0.920",
    "trec": "0.958",
    "tweeteval-emotion": "0.810",
    "financial-phrasebank": "0.818",
    "sst5": "0.448",
    "de-germeval2018": "0.774",
    "cooking": "0.595 micro",
    "reuters": "0.897 / 0.648",
}
SCRIPT = """
import gzip, json, sys
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
rows = [json.loads(line) for line in gzip.open(sys.argv[1], "rt")]
vectors = SentenceTransformer(sys.argv[2]).encode(["query: " + row["text"] for row in rows])
LogisticRegression(C=100, max_iter=1000).fit(vectors, [row["label"] for row in rows])
"""


def answers(model, texts):
    """As `model.predict`, but through the cache, since several models meet the same test rows."""
    runner = Runner(cache=VectorCache.of_user(Progress()))
    rows = [row for chunk in predict_data(model.pipeline, texts, ReadOptions(), runner) for row in chunk.labels()]
    return rows if model.task == "multi-label" else [row[0] if row else None for row in rows]


@cache
def _peer_vectors(name, texts):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name).encode(list(texts), normalize_embeddings=True)


def script(texts, labels, new):
    from sklearn.linear_model import LogisticRegressionCV

    name = MINILM if TextEncoder().fit(texts).encoder_ == ENGLISH else MULTILINGUAL
    fitted = LogisticRegressionCV(Cs=[1, 10, 100], cv=3, max_iter=300).fit(_peer_vectors(name, tuple(texts)), labels)
    return fitted.predict(_peer_vectors(name, tuple(new))).tolist()


def quality(sets, seeds, with_script) -> None:
    print("| Set | Words | The script | With an encoder | At least |\n|---|---|---|---|---|")
    for name, floor in sets.items():
        whole, (texts, truth), found = read(data_file(name)), read(data_file(name, "test")), []
        for training in [first_of_each(*whole, seed) for seed in seeds] or [whole]:
            systems = [answers(sortal.train(*training, encoder=encoder), texts) for encoder in (None, ENCODER)]
            systems += [script(*training, texts)] if with_script and not isinstance(truth[0], list) else []
            found.append([scores(truth, system) for system in systems])
        words, ours, *peer = (shown(tuple(mean)) for mean in np.mean(found, axis=0))
        print(f"| {name}{', ten a class' * bool(seeds)} | {words} | {''.join(peer)} | {ours} | {floor} |", flush=True)


def others() -> None:
    """Sets with no floor but that of words alone. IMDB's texts are long, so it is sampled."""
    for name, most, most_tested in (("goemotions", None, None), ("id-smsa", None, None), ("imdb", 250, 250)):
        training, (texts, truth) = (
            first_of_each(*read(data_file(name, part)), 0, cap) if cap else read(data_file(name, part))
            for part, cap in (("train", most), ("test", most_tested))
        )
        words, ours = (
            shown(scores(truth, answers(sortal.train(*training, encoder=one), texts))) for one in (None, ENCODER)
        )
        print(f"{name}: words {words}, with an encoder {ours}", flush=True)


def unfamiliar() -> None:
    known = [row for row in zip(*read(data_file("clinc150")), strict=True) if row[1] != "oos"]
    texts, truth = read(data_file("clinc150", "test"))
    for encoder, floor in ((None, 0.42), (ENCODER, 0.72)):
        samples = (first_of_each(*zip(*known, strict=True), seed) for seed in range(3))
        models = (sortal.train(*sample, encoder=encoder, reject_unfamiliar=0.05) for sample in samples)
        refused, outside = (
            np.array([[not one for one in answers(model, texts)] for model in models]),
            np.equal(truth, "oos"),
        )
        print(
            f"clinc150, encoder {encoder}: {refused[:, outside].mean():.3f} of the out-of-scope rows refused (at least "
            f"{floor}), {1 - refused[:, ~outside].mean():.3f} of the others answered (at least 0.93)",
            flush=True,
        )


def estimates() -> None:
    for name in ("banking77", "trec") if TINY else ("banking77", "hwu64", "trec"):
        rows = list(zip(*read(data_file(name)), strict=True))
        random.Random(0).shuffle(rows)
        half, (texts, truth) = (list(map(list, zip(*part, strict=True))) for part in (rows[::2], rows[1::2]))
        model = sortal.train(*half, encoder=ENCODER)
        found = fmean(np.equal(answers(model, texts), truth))
        print(f"{name}: estimate {model.estimate.accuracy:.3f}, the other half {found:.3f} (within 0.02)", flush=True)


def agreement() -> None:
    texts = [
        *read(data_file("banking77"))[0][::100],
        *read(data_file("de-germeval2018"))[0][:50],
        *read(data_file("imdb"))[0][:6],
        "",
    ]
    for name, prefix in ((MINILM, ""), (ENGLISH, "query: "), (MULTILINGUAL, "")):
        cosines = (
            TextEncoder(name, n_jobs=-1).fit(texts).transform(texts)
            * _peer_vectors(name, tuple(prefix + text for text in texts))
        ).sum(axis=1)
        print(f"{name}: lowest cosine with sentence-transformers {cosines.min():.6f} (at least 0.9999)", flush=True)


def speed() -> None:
    from sentence_transformers import SentenceTransformer

    path, model = data_file("banking77"), scratch() / "model.sortal"
    texts, labels = read(path)
    ours, peer, ratios = TextEncoder(ENGLISH, rough=True, n_jobs=-1).fit(texts), SentenceTransformer(ENGLISH), []
    ours.transform(texts[:9])
    for part in (texts[first::3] for first in range(3)):
        ratios.append(timed(partial(peer.encode, part, prompt="query: "))[1] / timed(partial(ours.transform, part))[1])
    print(
        f"Encoding: {median(ratios):.2f} times sentence-transformers (at least {2.5 if integers_pay() else 1.15})",
        flush=True,
    )

    train = partial(command, "train", "--encoder", "auto", "-o", model, SORTAL_CACHE=str(scratch() / "cache"))
    first, scripted = train(path), python("-c", SCRIPT, path, ENGLISH)
    ratio, floor = scripted.seconds / first.seconds, 2 if integers_pay() else 0.7
    print(f"train: {first.seconds:.0f} s, {ratio:.2f} times the script (at least {floor})")
    print(f"Peak {first.peak / 1e9:.2f} GB (under 2), model {model.stat().st_size / 1e6:.0f} MB (under 100)")
    loaded, (new, their_labels) = sortal.load(model), read(data_file("banking77", "test"))
    alone = median(timed(partial(loaded.predict, [text]))[1] for text in new[::30])
    print(f"One document: {1000 * alone:.0f} ms (under 30)")
    again = train(write(scratch() / "grown.jsonl", texts + new[::31], labels + their_labels[::31]))
    print(f"Again, with 1% more rows: {first.seconds / again.seconds:.1f} times as fast (at least 3)")


def main() -> None:
    os.environ.setdefault("SORTAL_CACHE", str(scratch() / "vectors"))  # Several models meet the same rows.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="of few, whole, others, unfamiliar, estimates, agreement and speed")
    parser.add_argument("--only", default="", help="score the sets whose name holds this")
    parser.add_argument("--no-script", action="store_true", help="leave out the peer's scores")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    few, whole = (
        {name: floor for name, floor in sets.items() if arguments.only in name} for sets in (TEN_A_CLASS, WHOLE)
    )
    parts = {
        "few": partial(quality, few, (0, 1, 2), not arguments.no_script),
        "whole": partial(quality, whole, (), not arguments.no_script),
        **{part.__name__: part for part in (others, unfamiliar, estimates, agreement, speed)},
    }
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
