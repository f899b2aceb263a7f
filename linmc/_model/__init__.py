"""A trained model and its file. Loading one and predicting rows needs no engine."""

from linmc._model import container, statements
from linmc._model.attributes import FittedAttributes
from linmc._model.description import describe_options, read_options
from linmc._model.file import file_of, plain_schema, read_record, room_for_proof, write_record
from linmc._model.inputs import (
    are_tokens,
    check_read_alike,
    features_of,
    has_feature_dicts,
    tokenised,
    whole_or_list,
)
from linmc._model.model import Model, coverage, load, position_bound
from linmc._model.predictor import predictor_of, sets_in
from linmc._model.record import Counts, Provenance, Reading, Record, Run, Summary
from linmc._model.report import class_table

__all__ = [
    "Counts",
    "FittedAttributes",
    "Model",
    "Provenance",
    "Reading",
    "Record",
    "Run",
    "Summary",
    "are_tokens",
    "check_read_alike",
    "class_table",
    "container",
    "coverage",
    "describe_options",
    "features_of",
    "file_of",
    "has_feature_dicts",
    "load",
    "plain_schema",
    "position_bound",
    "predictor_of",
    "read_options",
    "read_record",
    "room_for_proof",
    "sets_in",
    "statements",
    "tokenised",
    "whole_or_list",
    "write_record",
]
