import json


def test_reuters_reaches_its_floor_with_no_options(cli, shared):
    folder = shared / "data" / "reuters"
    assert cli("train", folder / "train.jsonl.gz").status == 0
    found = json.loads(cli("evaluate", "train.sortal", folder / "test.jsonl.gz", "--json").out)
    assert (found["rows"], found["labels_averaged"]) == (3019, 90)
    assert found["micro_f1"] >= 0.88
    assert found["macro_f1"] >= 0.62
