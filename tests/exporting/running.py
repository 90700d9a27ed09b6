"""Run a part of a graph."""

import onnxruntime


def runner_of(graph, *values):
    """A function from inputs to these values."""
    model = graph.model({f"out {at}": (value, []) for at, value in enumerate(values)}, {})
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda **feeds: session.run(None, feeds)
