"""The experiments behind `linmc experiment`. Each has a module with a `plan(settings)`."""

from importlib import import_module

from .panels import Plan, Settings


def plan_of(name: str, settings: Settings) -> Plan:
    return import_module(f"{__name__}.{name.replace('-', '_')}").plan(settings)
