"""A model in forms that other programs run: an ONNX graph, or an MLflow folder."""
