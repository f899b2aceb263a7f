"""Tagged sentences: CoNLL-U, CoNLL-U Plus, and CoNLL columns."""

import re
from collections.abc import Sequence

import numpy as np

from linmc._base.messages import counted, fault, listed, quoted
from linmc._schema.coded import Coded
from linmc._schema.features import ChosenTokens, Tokens
from linmc._schema.schema import Schema
from linmc._schema.tokens import CURRENT, token_features
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._sequences.lines import Lines, split_columns
from linmc.datasets._text import Text

_CONLLU = "ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"
_DECLARED = re.compile(rb"\s*+# *global\.columns *=([^\n]*)")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_WORD_ID = re.compile(r"[1-9][0-9]{0,17}")
_METADATA = re.compile(r"# ?[\w.]+( id)? = ")
_NO_WORD, _BAD_ID = 0, -1


def declared_columns(text: Text) -> list[str]:
    """The names that the first line of CoNLL-U Plus gives to the columns."""
    found = _DECLARED.match(text.data)
    return found[1].decode().upper().split() if found else []


def read_conllu(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    names = declared_columns(text) or _CONLLU
    if "ID" not in names:
        return read_conll(text, like, options)
    lines, wanted = Lines(text), _wanted(text.path, like, options)
    rows = np.flatnonzero((lines.widths > 0) & ~lines.hashed)
    if len(odd := rows[lines.widths[rows] != len(names)]):
        raise fault(
            text.path,
            f"the line has {counted(lines.widths[odd[0]], 'column')}, and "
            f"{'CoNLL-U' if names is _CONLLU else 'global.columns'} has {len(names)}, with _ for "
            "an empty one. For a token and its tag on each line, give --format conll.",
            odd[0] + 1,
        )
    rows, ids = _words(lines, rows, names.index("ID"))
    token, tag = _columns(
        text.path, names, len(names), wanted, like is None or "label" in options.given
    )
    tags = None if tag is None else lines.column(rows, tag)
    if tags and (wanted[1] == "" or tags.spellings == ("_",)):  # in other columns _ may be a tag
        tags = tags.respelt(lambda cell: "" if cell == "_" else cell)
    return _sentences(text.path, rows, ids == 1, lines.column(rows, token), tags, like, wanted, [])


def _words(lines: Lines, rows: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
    """The lines that are words, and not ranges or empty nodes, with their ids."""
    cells = lines.column(rows, column)
    values = [
        int(cell)
        if _WORD_ID.fullmatch(cell)
        else _NO_WORD
        if _RANGE_OR_EMPTY_NODE.fullmatch(cell)
        else _BAD_ID
        for cell in cells.spellings
    ]
    ids = np.array(values, np.int64)[cells.codes]
    words = np.flatnonzero(ids != _NO_WORD)
    ids = ids[words]
    previous = np.concatenate([[0], ids[:-1]])
    if len(wrong := np.flatnonzero((ids != 1) & (ids != previous + 1))):
        at = wrong[0]
        cell = quoted(cells.spellings[cells.codes[words[at]]])
        expected = f"{previous[at] + 1} or 1" if at else "1"
        message = f"the word's id is {cell}, not {expected}. Is a line missing?"
        raise fault(lines.path, message, rows[words[at]] + 1, column + 1)
    return rows[words], ids


def read_conll(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    lines, wanted = Lines(text), _wanted(text.path, like, options)
    filled = np.flatnonzero(lines.widths)
    firsts = lines.column(filled, 0)
    gaps = lines.widths == 0
    if "-DOCSTART-" in firsts.spellings:
        gaps[filled[firsts.codes == firsts.spellings.index("-DOCSTART-")]] = True
    counts = np.bincount(lines.widths[~gaps & ~lines.hashed], minlength=3)
    width = int(counts.argmax()) if counts.any() else 2
    width = max(width, 2) if counts[2:].any() else width  # one tag shows that the file has tags

    comments = _comments(text, lines, gaps, width)
    rows = np.flatnonzero(~gaps & ~comments)
    opens = np.diff(rows, prepend=-2) > 1
    widths = lines.widths[rows]
    if len(odd := rows[(widths != width) & (widths != 1)]):
        raise fault(
            text.path,
            f"the line has {counted(lines.widths[odd[0]], 'column')}, and others have {width}. If "
            "a token holds a space, set the columns apart with tabs.",
            odd[0] + 1,
        )
    names = declared_columns(text)
    strict = like is None or "label" in options.given
    token, tag = _columns(text.path, names if len(names) == width else (), width, wanted, strict)
    forms = lines.column(rows, np.minimum(token, widths - 1))
    if width > 2 and token == 0 and not wanted[0] and _count_tokens(forms, opens):
        advice = "Name that of the words, as in --format conll --text 2."
        message = f"the first column numbers the tokens. {advice}"
        raise fault(text.path, message)
    tags = None if tag is None else lines.column(rows, np.minimum(tag, widths - 1))
    if tags and (widths < width).any():
        tags = Coded.of(np.where(widths < width, "", np.array(tags.spellings, object)[tags.codes]))
    n_comments = int(comments.sum())
    notes = [f"Skipped {counted(n_comments, 'comment line')} before sentences."] * bool(n_comments)
    return _sentences(text.path, rows, opens, forms, tags, like, wanted, notes)


def _comments(text: Text, lines: Lines, gaps: np.ndarray, width: int) -> np.ndarray:
    """A line that starts with # is a token if it is within a sentence, or has the others' form."""
    odd = lines.hashed.copy()
    if not odd.any():
        return odd
    tabs = any("\t" in line.strip() for line in text.head())
    starts = np.concatenate([[0], text.line_ends() + 1])
    for row in np.flatnonzero(odd).tolist():
        line = text.data[starts[row] : starts[row + 1] - 1].decode()
        if not (tabs and "\t" not in line) and not _METADATA.match(line):
            odd[row] = len(split_columns(line)) != width
    before = np.maximum.accumulate(np.where(odd, -1, np.arange(len(odd))))
    return odd & np.append(gaps, True)[before]


def _count_tokens(cells: Coded, opens: np.ndarray) -> bool:
    """Whether most cells are the place of their token in its sentence, from 1 or from 0."""
    starts = np.flatnonzero(opens)
    places = np.arange(len(opens)) - starts.repeat(np.diff(starts, append=len(opens)))
    values = [int(cell) if cell.isdecimal() and len(cell) < 9 else -9 for cell in cells.spellings]
    lead = np.array(values, int)[cells.codes] - places
    return len(starts) < len(opens) and any(np.mean(lead == first) > 0.8 for first in (0, 1))


def _wanted(path: str, like: Schema | None, options: ColumnOptions) -> tuple[str, str]:
    """The columns of token and tag that the options name, or else training did; "" if neither."""
    if len(options.text) > 1:
        raise fault(path, "sentences have one column of tokens. Give --text once.")
    trained = like.features if like else None
    token, tag = (trained.token, trained.tag) if isinstance(trained, ChosenTokens) else ("", "")
    token = str(options.text[0]) if options.text else token
    return token, tag if options.label is None else str(options.label)


def _columns(
    path: str, names: Sequence[str], width: int, wanted: tuple[str, str], needs_tag: bool
) -> tuple[int, int | None]:
    """Where the token is, and the tag if there is one."""
    if width == 1:
        return 0, None
    places = {str(column + 1): column for column in range(width)}
    places |= {name: column for column, name in enumerate(names)}
    for option, name in zip(("--text", "--label"), wanted, strict=True):
        if name and name.upper() not in places and (needs_tag or option == "--text"):
            choice = f"one of {listed(names, 12)}, or " if names else ""
            message = (
                f"{option} {quoted(name)} is no column. Give {choice}a number from 1 to {width}."
            )
            raise fault(path, message)
    tag = places.get(wanted[1].upper()) if wanted[1] else places.get("UPOS", width - 1)
    token = places[wanted[0].upper()] if wanted[0] else places.get("FORM", int(tag == 0))
    if token == tag and needs_tag:
        raise fault(path, f"column {token + 1} is both token and tag. Give --text and --label.")
    return token, None if token == tag else tag


def _sentences(
    path: str,
    rows: np.ndarray,
    opens: np.ndarray,
    forms: Coded,
    tags: Coded | None,
    like: Schema | None,
    wanted: tuple[str, str],
    notes: list[str],
) -> Parsed:
    if not len(rows):
        raise fault(path, "the file is empty: it has no tokens.")
    starts = np.flatnonzero(opens)
    if tags and "" in tags.spellings and len(tags.spellings) > 1:
        untagged = tags.codes == tags.spellings.index("")
        at = int(untagged.argmax())
        sentence = int(np.searchsorted(starts, at, side="right"))
        own = untagged[slice(*np.append(starts, len(rows))[sentence - 1 : sentence + 1])]
        raise fault(
            path,
            f"sequence {sentence} has {counted(len(own), 'token')} and "
            f"{counted(int((~own).sum()), 'label')}: {quoted(forms.spellings[forms.codes[at]])} "
            "has no tag.",
            rows[at] + 1,
        )
    if like and isinstance(features := like.features, Tokens):
        X, _ = token_features(forms, starts, features.templates, features.vocabulary)
    else:
        X, names = token_features(forms, starts, CURRENT, None)
        features = ChosenTokens(CURRENT, names, *wanted) if any(wanted) else Tokens(CURRENT, names)
    return Parsed(X, tags, features, rows + 1, starts, notes=notes)
