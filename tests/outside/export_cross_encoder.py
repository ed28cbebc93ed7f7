"""Writes a cross-encoder from Hugging Face to a folder, as ONNX: export_cross_encoder.py MODEL FOLDER."""

import sys
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

name, folder = sys.argv[1], Path(sys.argv[2])
tokeniser = AutoTokenizer.from_pretrained(name)
model = AutoModelForSequenceClassification.from_pretrained(name, attn_implementation="eager").eval()
tokeniser.save_pretrained(folder)
model.config.save_pretrained(folder)
example = dict(tokeniser(["a query", "another"], ["a text", "a longer text"], padding=True, return_tensors="pt"))
shapes = {input: {0: "batch", 1: "tokens"} for input in example}
torch.onnx.export(model, (), folder / "model.onnx", kwargs=example, dynamic_shapes=shapes, external_data=False)
