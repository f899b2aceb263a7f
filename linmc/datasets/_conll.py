"""Tagged sentences: CoNLL-U, and CoNLL columns with the token first and the tag last."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from linmc.datasets._features import Features, Tokens
from linmc.datasets._labels import Written
from linmc.datasets._messages import counted, fault, quoted
from linmc.datasets._parsed import Parsed
from linmc.datasets._text import Text
from linmc.datasets._tokens import CURRENT, token_features

Token = tuple[int, bool, str, str | None]  # line, whether it opens a sentence, form, tag

_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")


def read_conllu(text: Text, like: Features | None) -> Parsed:
    return _sentences(text, list(_conllu_tokens(text)), like)


def read_conll(text: Text, like: Features | None) -> Parsed:
    return _sentences(text, list(_column_tokens(text)), like)


def _conllu_tokens(text: Text) -> Iterator[Token]:
    previous = "0"
    for number, line in text.lines():
        line = line.strip(" \t")
        if not line:
            previous = "0"
        elif not line.startswith("#"):
            cells = line.split("\t" if "\t" in line else None)
            if len(cells) != 10:
                message = f"{counted(len(cells), 'column')}, where CoNLL-U has 10."
                raise fault(text.path, message, number)
            if _RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
                continue
            form, tag = cells[1].strip(" "), cells[3].strip(" ")
            yield number, previous == "0", form, None if tag == "_" else tag
            previous = cells[0]


def _column_tokens(text: Text) -> Iterator[Token]:
    opens = True
    for number, line in text.lines():
        cells = line.split()
        if cells and cells[0] != "-DOCSTART-":
            yield number, opens, cells[0], cells[-1] if len(cells) > 1 else None
            opens = False
        else:
            opens = True


def _sentences(text: Text, tokens: Iterable[Token], like: Features | None) -> Parsed:
    if not tokens:
        raise fault(text.path, "the file is empty: it has no tokens.")
    lines, opens, forms, tags = zip(*tokens, strict=True)
    if None in tags and any(tags):
        at = tags.index(None)
        raise fault(text.path, f"the token {quoted(forms[at])} has no tag.", lines[at])
    starts = np.flatnonzero(opens)
    templates, known = (
        (like.templates, like.vocabulary) if isinstance(like, Tokens) else (CURRENT, None)
    )
    X, vocabulary = token_features(forms, starts, templates, known)
    labels = Written.of(tags) if any(tags) else None
    return Parsed(X, labels, Tokens(templates, vocabulary), np.array(lines), starts)
