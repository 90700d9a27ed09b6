import numpy as np
import onnxruntime

from sortal.exporting.graph import Graph


def test_sums_of_rows_lose_nothing_on_many_threads():
    graph, options = Graph(), onnxruntime.SessionOptions()
    rows, groups = graph.input("rows", np.float32, 20), graph.input("groups", np.int64)
    model = graph.model({"sums": (rows.row_sums_by(groups, graph.constant([3]), 20), [20])}, {})
    options.intra_op_num_threads = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = {"rows": np.ones((90_000, 20), np.float32), "groups": np.arange(90_000) % 3}
    for _ in range(10):
        assert (session.run(None, feeds)[0] == 30_000).all()
