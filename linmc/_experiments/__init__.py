"""The experiments behind `linmc experiment`. Each has a module with a `plan(settings)`."""

from importlib import import_module

from .plans import Plan, Settings

NAMES = ("collins", "erm-gap", "structured-gap", "proper-gap", "compression-size")


def plan(name: str, settings: Settings) -> Plan:
    if name not in NAMES:
        raise ValueError(f"there is no experiment {name!r}. Choose from {', '.join(NAMES)}.")
    return import_module(f"{__name__}.{name.replace('-', '_')}").plan(settings)
