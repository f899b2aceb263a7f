"""From data to a certified model. `pipeline` has the steps in their order."""

from linmc._training.diagnosis import about_unseen, diagnose
from linmc._training.encoding import encode, encode_like, hashable, plain_recipe
from linmc._training.interface import train
from linmc._training.pipeline import Setting, fit, run
from linmc._training.reading import (
    ReadOptions,
    TrainingSet,
    batches,
    columns_in_full,
    given,
    groups_of,
    is_path,
    labelled,
    labelled_sequences,
    numbered,
    read,
    read_shares,
)
from linmc._training.shrinking import FEWEST_BITS, USUAL_BITS, Shrinker, entries, moved
from linmc._training.trained import Trained, digest_for
from linmc._training.witness import WitnessedError

__all__ = [
    "FEWEST_BITS",
    "USUAL_BITS",
    "ReadOptions",
    "Setting",
    "Shrinker",
    "Trained",
    "TrainingSet",
    "WitnessedError",
    "about_unseen",
    "batches",
    "columns_in_full",
    "diagnose",
    "digest_for",
    "encode",
    "encode_like",
    "entries",
    "fit",
    "given",
    "groups_of",
    "hashable",
    "is_path",
    "labelled",
    "labelled_sequences",
    "moved",
    "numbered",
    "plain_recipe",
    "read",
    "read_shares",
    "run",
    "train",
]
