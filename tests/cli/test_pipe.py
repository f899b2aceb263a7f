"""Standard input, and lines that are answered as they arrive."""

import gzip
import json
import random
import subprocess
import sys
import threading
import tracemalloc

import pytest
from typer.testing import CliRunner

import linmc
from linmc._cli import app
from linmc._inspection import predict
from linmc.datasets import _content
from tests.cli.running import finish, refusal, report, run, start

WORDS = {
    "card": ["lost", "card", "stolen"],
    "money": ["send", "money", "café"],
    "no": ["no", "thanks", "never"],
}


def examples(n, seed):
    chance, everything = random.Random(seed), [w for words in WORDS.values() for w in words]
    return [
        (label, " ".join([*chance.choices(WORDS[label], k=2), *chance.sample(everything, 2)]))
        for label in chance.choices(list(WORDS), k=n)
    ]


def trained(folder, **options):
    vague = [(label, f"hello {n}") for n, (label, _) in enumerate(examples(300, 2))]
    labels, texts = zip(*examples(1000, 0), *vague, strict=True)
    linmc.train(list(texts), list(labels), C=1, **options).save(folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def intents(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("intents"))


@pytest.fixture
def trickle(monkeypatch):
    monkeypatch.setattr(_content, "_CHUNK", 7)


def piped(content, *arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), content, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


TEXTS = ["lost card", "", *(text for _, text in examples(30, 1)), " ", "send money", ""]
FORMS = {
    "lines": "".join(f"{text}\n" for text in TEXTS),
    "fasttext": "".join(f"__label__a {text} __label__b\n" for text in TEXTS),
    "jsonl": "".join((json.dumps({"text": t, "label": "a\nb"}) if t else "") + "\n" for t in TEXTS),
}


@pytest.mark.parametrize(
    ("guarantee", "flags"),
    [({}, []), ({}, ["--top", 2]), ({"max_error": 0.05}, []), ({"max_miss": 0.05}, ["--sets"])],
)
def test_batches_give_what_a_whole_table_gives(tmp_path, trickle, guarantee, flags):
    model, file = trained(tmp_path, **guarantee), tmp_path / "new"
    file.write_text("text\n" + "".join(f'"{text}"\n' for text in TEXTS), "utf-8")
    options = "--model", model, *flags
    expected, facts = run("predict", file, *options).stdout, report("predict", file, *options)
    assert expected.count("\n") == len(TEXTS) and expected.startswith("card")
    assert ("?" in expected) == ("max_error" in guarantee)
    for content in FORMS.values():
        assert piped(content, "predict", "-", *options).stdout == expected
        assert (
            json.loads(piped(content, "predict", "-", *options, "--json").stdout)["labels"]
            == facts["labels"]
        )
        file.write_text(content, "utf-8")
        assert linmc.load(model).predict(file).tolist() == facts["labels"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode() + b"\x1a",
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_however_the_lines_were_saved(tmp_path, intents, trickle, saved):
    (tmp_path / "new").write_bytes(content := saved(FORMS["lines"]))
    expected = linmc.load(intents).predict(TEXTS).tolist()
    assert run("predict", tmp_path / "new", "-m", intents).stdout.split() == expected
    assert piped(content, "predict", "-", "-m", intents).stdout.split() == expected


@pytest.mark.parametrize("form", [str, lambda text: json.dumps({"text": text})])
def test_a_program_can_wait_for_each_answer_and_then_leave(intents, cache, form):
    process = start("predict", "-", "-m", intents, cache=cache, stdin=subprocess.PIPE)
    (watchdog := threading.Timer(120, process.kill)).start()
    try:
        for text, label in ("no, thanks", "no"), ("lost card", "card"), ("send money", "money"):
            print(form(text), file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{label}\n"
        process.stdout.close()
        print(form("unheard"), file=process.stdin, flush=True)
        process.wait()
    finally:
        watchdog.cancel()
    assert "Error" not in finish(process, 141)[1]


def test_memory_does_not_grow_with_the_file(tmp_path, intents, monkeypatch):
    monkeypatch.setattr(_content, "_CHUNK", 2**14)
    model, peaks = linmc.load(intents), []
    for n in 2000, 2000, 20_000:  # the first warms up
        (tmp_path / "new").write_text("__label__a lost my card today\n" * n)
        tracemalloc.start()
        found = predict(model, tmp_path / "new", None, False, {})
        assert sum(line == "card" for batch in found for line in batch.lines()) == n
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_lines_need_no_pandas(intents):
    script = f"""import sys; from linmc._cli import app
app(["predict", "-", "-m", {str(intents)!r}], standalone_mode=False)
print(sorted(sys.modules.keys() & {{"pandas", "jax", "numba", "sklearn"}}))"""
    printed = subprocess.check_output([sys.executable, "-c", script], input=b"lost card\n")
    assert printed.split() == [b"card", b"[]"]


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        (b'{"text": "lost card"}\n', b'{"text": \n', "this is not JSON"),
        ("lost café\r\n".encode(), b"caf\xe9\n", "byte 0xe9 is not"),
        (b"lost card\n", b"a\0b\n", "the file is damaged"),
    ],
)
def test_an_error_names_its_line(intents, trickle, good, bad, cause):
    result = piped(good * 40 + bad, "predict", "-", "-m", intents, status=2)
    assert f"standard input, line 41: {cause}" in result.stderr
    assert result.stdout in ("card\n" * 39, "card\n" * 40)  # the last may share its batch


def test_records_of_a_table_may_lack_keys_and_are_named_by_line(model, trickle):
    rows = [{"size": i % 7, "kind": "ab"[i % 2], "label": "xy"[i % 2]} for i in range(60)]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    piped(lines, "train", "-", "-m", model, "--no-scale", "-C", 1)
    later = '{"size": 1, "kind": "b"}\n\n{"size": 900}\n{"size": 901, "kind": "a"}\n{"kind": "a"}\n'
    result = piped(later, "predict", "-", "-m", model, status=2)
    assert result.stdout.split()[::2] == ["y", "x"]
    assert result.stderr.count("Far outside") == 1 and "Line 3 has 900" in result.stderr
    assert "Line 5 has no value for 'size'" in result.stderr


def test_records_under_a_stray_line_are_not_taken_for_texts(intents):
    result = piped("```json\n" + FORMS["jsonl"], "predict", "-", "-m", intents, status=2)
    assert "line 1: this is not JSON" in result.stderr


@pytest.mark.parametrize("command", ["predict", "evaluate", "explain", "suspects", "verify"])
def test_every_command_reads_standard_input(rough, model, command):
    piped(rough.read_bytes(), "train", "-", "-m", model, "-C", 1, "--plain")
    flags = "-m", model, *["--row", 3] * (command == "explain")
    assert (
        piped(rough.read_bytes(), command, "-", *flags).stdout == run(command, rough, *flags).stdout
    )
    if command != "predict":
        assert "input: the file is empty" in piped("", command, "-", *flags, status=2).stderr


def test_an_empty_pipe_gets_no_labels(tmp_path, intents):
    assert piped("", "predict", "-", "-m", intents).stdout == ""
    assert json.loads(piped("", "predict", "-", "-m", intents, "--json").stdout)["labels"] == []
    (tmp_path / "new").touch()
    assert "the file is empty" in refusal("predict", tmp_path / "new", "-m", intents)


@pytest.mark.parametrize("chunk", [7, 2**18])
def test_only_the_first_record_needs_a_key_of_the_model(intents, monkeypatch, chunk):
    monkeypatch.setattr(_content, "_CHUNK", chunk)
    good, other = '{"text": "lost card"}\n', '{"body": "lost card"}\n'
    refused = piped(other + good, "predict", "-", "-m", intents, status=2)
    assert "line 1: the first record has none of the model's keys: 'text'" in refused.stderr
    assert len(piped(good + other, "predict", "-", "-m", intents).stdout.split()) == 2


def test_a_label_of_two_lines_is_an_open_quote_only_in_a_delimited_table(tmp_path, model):
    rows = [{"size": i % 2, "label": ["a\nb", "c"][i % 2]} for i in range(20)]
    piped("".join(json.dumps(row) + "\n" for row in rows), "train", "-", "-m", model, "-C", 1)
    (table := tmp_path / "t.csv").write_text('size,label\n1,c\n0,"a\nb"\n')
    assert run("predict", table, "-m", model).stdout == "c\na\\nb\n"
    assert "line 3, column 2 ('label'): the label 'a\\nb' spans" in refusal(
        "evaluate", table, "-m", model
    )
