"""`import linmc` is light, and using it changes none of JAX's settings."""

import subprocess
import sys

import jax
import pytest

import linmc
from tests.problems import noisy


def test_importing_linmc_imports_nothing_heavy():
    code = "import linmc, sys; print({'jax', 'sklearn', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", linmc.__all__)
def test_every_public_name_is_there(name):
    assert getattr(linmc, name).__name__.endswith(name) and name in dir(linmc)


def test_other_names_are_not():
    with pytest.raises(AttributeError, match="LinearSVC"):
        linmc.LinearSVC  # noqa: B018


def test_fitting_changes_no_setting():
    before = dict(jax.config.values)
    linmc.MinNormClassifier().fit(*noisy())
    assert jax.config.values == before
