"""What can be asked of a model and some data. Each answer is a result that prints itself."""

from linmc._inspection.evaluation import evaluate
from linmc._inspection.explanation import explain
from linmc._inspection.prediction import predict
from linmc._inspection.subjects import HowToRead
from linmc._inspection.suspicion import suspects
from linmc._inspection.verification import Verification, verify

__all__ = ["HowToRead", "Verification", "evaluate", "explain", "predict", "suspects", "verify"]
