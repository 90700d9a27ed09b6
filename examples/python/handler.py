"""A serverless handler for an exported model. It needs only NumPy and ONNX Runtime.

Try it: python handler.py model.onnx '{"text": "my card has not arrived"}'
"""

import json
import os
import sys
import unicodedata
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime


@cache  # A warm function loads its model once.
def opened(path):
    session = onnxruntime.InferenceSession(path)
    about = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    return session, about


@cache
def tokenizer(path):
    from tokenizers import Tokenizer  # Only a model with an encoder needs this.

    return Tokenizer.from_file(str(Path(path).with_name("tokenizer.json")))


def feeds(rows, inputs, path):
    found = {}
    for name, about in inputs.items():
        cells = [row.get(about.get("column")) for row in rows]
        cells = ["" if cell is None or cell in about.get("missing", ()) else str(cell) for cell in cells]
        if about["kind"] == "text":
            texts = np.array([unicodedata.normalize("NFKC", cell) for cell in cells])  # NumPy pads them with 0.
            found[name] = texts.view(np.uint32).reshape(len(rows), -1).astype(np.int64)
        elif about["kind"] == "number":
            found[name] = np.array([float(cell or "nan") for cell in cells])
        elif about["kind"] == "category":
            found[name] = np.array(cells, object)
        elif about["kind"] == "tokens":
            texts = ["\n".join(row.get(column) or "" for column in about["columns"]) for row in rows]
            encoded = tokenizer(path).encode_batch(texts)
            found["input_ids"] = np.array([one.ids for one in encoded], np.int64)
            found["attention_mask"] = np.array([one.attention_mask for one in encoded], np.int64)
    return found


def handler(event, context=None):
    """For {"rows": [{column: value}]}, each row's labels and their probabilities."""
    path = os.environ.get("MODEL", "model.onnx")
    session, about = opened(path)
    chances, answers = session.run(["probabilities", "answers"], feeds(event["rows"], about["inputs"], path))
    return [
        {about["labels"][label]: float(own[label]) for label in np.flatnonzero(given)}
        for own, given in zip(chances, answers, strict=True)
    ]


if __name__ == "__main__":
    os.environ["MODEL"] = sys.argv[1]
    print(json.dumps(handler({"rows": [json.loads(row) for row in sys.argv[2:]]})))
