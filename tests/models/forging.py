"""Changing a model file, as an accident or a forger would."""

import json

from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from linmc._models import container


def contents(path):
    with safe_open(path, "numpy") as file:
        return file.metadata(), load_file(path)


def alter(path, change):
    """Apply `change(metadata, tensors)`, and leave the checksum as it was."""
    metadata, tensors = contents(path)
    change(metadata, tensors)
    save_file(tensors, path, metadata)


def forge(path, change):
    """Apply `change(description, tensors)`, and make the checksum fit."""
    metadata, tensors = contents(path)
    description = json.loads(metadata["description"])
    change(description, tensors)
    kind = metadata["format"].removeprefix("linmc-")
    path.write_bytes(container.encode(kind, description, tensors))
