"""Changing a model file, as an accident or a forger would."""

import json

from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from linmc._model import container


def contents(path):
    with safe_open(path, "numpy") as file:
        return file.metadata(), load_file(path)


def alter(path, change):
    """Apply `change(metadata, tensors)`, and leave the checksum as it was."""
    metadata, tensors = contents(path)
    change(metadata, tensors)
    save_file(tensors, path, metadata)


def forge(path, change):
    """Apply `change(description, tensors)`, and make the checksum fit. The format stays."""
    metadata, tensors = contents(path)
    description = json.loads(metadata["description"])
    change(description, tensors)
    kind = metadata["format"].removeprefix("linmc-")
    path.write_bytes(container.encode(kind, description, tensors))
    alter(path, lambda fresh, _: fresh.update(format_version=metadata["format_version"]))


def places(value):
    """Every container and key within a description."""
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in list(keys)[:25]:  # a vocabulary would crowd out all else
        yield value, key
        yield from places(value[key])


values = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 3, 2**70, 0.5, 1e308, "", "a", "object", "float16"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner),
    max_leaves=4,
)


@st.composite
def edits(draw):
    """A change for `forge`: one value replaced, removed or moved a little, or a tensor altered."""
    place, value = draw(st.randoms(use_true_random=False)).randrange(10**6), draw(values)
    kind = draw(st.sampled_from(["replace", "replace", "nudge", "nudge", "remove", "tensor"]))

    def change(description, tensors):
        found = list(places(description))
        if kind == "nudge":
            found = [(parent, key) for parent, key in found if type(parent[key]) in (int, float)]
        parent, key = found[place % len(found)]
        if kind == "tensor":
            name = sorted(tensors)[place % len(tensors)]
            old = tensors[name]
            tensors[name] = [old[1:], old[:0], old - 1, old // 2, old[::-1], old > 0][place % 6]
        elif kind == "remove":
            del parent[key]
        elif kind == "nudge":
            parent[key] = parent[key] - 1 if type(parent[key]) is int else parent[key] / 2
        else:
            parent[key] = json.loads(json.dumps(value))

    return change
