import numpy as np
import pytest
from sklearn.datasets import load_digits, load_svmlight_file

from linmc.maps import Multivector


@pytest.fixture
def digits():
    X, y = load_digits(return_X_y=True)
    return Multivector(64, 10), X / 16, y


@pytest.fixture
def dna(data_dir):
    X, y = load_svmlight_file(str(data_dir / "dna/dna.scale.gz"))
    return Multivector(180, 3), X.toarray(), y.astype(np.int64) - 1
