"""On words, some ERMs pay for the length and the compression learners do not."""

from collections.abc import Callable, Sequence

from linmc.cantor import AveragedWordEmbedding, Embedding, WordEmbedding

from . import gaps
from .panels import Panel, Plan, Results, Settings


def plan(settings: Settings) -> Plan:
    quick = settings.quick

    def panel(
        name: str,
        title: str,
        embedding: Callable[[int], Embedding],
        good: str,
        sizes: Sequence[int],
    ) -> Panel:
        return Panel(
            name,
            title,
            "word length",
            sizes,
            lambda t: gaps.measure(embedding(t), t, [good], settings),
            log_x=4,
            tick="{:,}".format,
        )

    words = panel(
        "main",
        "Words, in a fixed dimension (d = 10)",
        WordEmbedding,
        "min-norm",
        (3, 63, 255) if quick else (3, 15, 63, 255, 1023, 4095),
    )
    averaged = panel(
        "averaged",
        "Averaged words, at a fixed margin (R = 40)",
        AveragedWordEmbedding,
        "perceptron",
        (3, 7, 31) if quick else (3, 15, 63, 127),
    )
    return Plan(
        "As words grow, some ERMs need ever more examples and the compression learners do not",
        gaps.y_name(settings),
        [words, averaged],
        _conclude,
    )


def _conclude(results: Results) -> str:
    words, averaged = results["main"], results["averaged"]
    return (
        f"On words of {words[0].x} to {words[-1].x:,} letters, "
        f"{gaps.compare(words, 'bad-erm', 'min-norm')}, and {gaps.went(words, 'random-erm')}; "
        f"on averaged words of up to {averaged[-1].x:,}, "
        f"{gaps.compare(averaged, 'bad-erm', 'perceptron')}."
    )
