"""fastText's format: a text on each line, with a word such as __label__spam for its class."""

import re

import numpy as np

from linmc._base.messages import fault, listed, quoted
from linmc._schema.coded import Coded
from linmc._schema.features import TEXT, LenientTable
from linmc._schema.schema import Schema
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._text import Text

LABEL = re.compile(r"__label__(?<!\S__label__)(\S*)")
_COLUMNS = LenientTable(2, ("label", "text"), 0, (), (TEXT,))


def read_fasttext(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    import pandas as pd

    lines, labels, texts = [], [], []
    every_line = like is not None and (options.every_row or b"__label__" not in text)
    for number, line in text.lines():
        if not (every_line or line.strip()):
            continue
        pieces = LABEL.split(line)
        joined = (label for word in pieces[1::2] for label in re.split(r"\W{0,3}__label__", word))
        if len(found := list(dict.fromkeys(joined))) > 1:
            if not options.every_row:
                shown = listed([quoted(label) for label in found])
                message = f"the line has the labels {shown}, and multilabel data are not supported."
                raise fault(text.path, message, number)
            found = []
        lines.append(number)
        labels.append(found[0] if found else "")
        texts.append("".join(pieces[::2]).strip())
    if not lines:
        raise fault(text.path, "the file is empty: it has no examples.")
    features = like.features if like else _COLUMNS
    X = pd.DataFrame(texts, columns=features.feature_names)
    return Parsed(X, Coded.of(labels), features, np.array(lines))


def texts_of(text: Text) -> list[str]:
    """The text of every line, without any labels."""
    return LABEL.sub("", text.data[:-1].decode()).split("\n")
