"""How each kind of ONNX detector takes its picture and gives its boxes."""
