"""What a model proves, and from which rows. docs/certificate.md has the arguments."""

from linmc._certificates.bounds import holdout_bound, risk_bound
from linmc._certificates.certificate import (
    Advice,
    AgnosticCompression,
    Cause,
    Certificate,
    Count,
    HoldOut,
    NoBound,
    PickToLearn,
    Share,
    Size,
    StableCompression,
    Stored,
    Tally,
)
from linmc._certificates.guarantee import (
    NEVER,
    Guarantee,
    Label,
    NotProvedError,
    Promise,
    Scored,
    lead_of,
)
from linmc._certificates.hashing import digest, fingerprints, is_worth_threads
from linmc._certificates.proof import Proof, Prover
from linmc._certificates.reserve import (
    MOST_RESERVED,
    USUAL_SHARE,
    Fitted,
    Reserve,
    ReservePlan,
    fit_around,
)
from linmc._certificates.sampling import Raw, Sampling, one_of_each
from linmc._certificates.sketch import overlaps, sketch, would_show

__all__ = [
    "MOST_RESERVED",
    "NEVER",
    "USUAL_SHARE",
    "Advice",
    "AgnosticCompression",
    "Cause",
    "Certificate",
    "Count",
    "Fitted",
    "Guarantee",
    "HoldOut",
    "Label",
    "NoBound",
    "NotProvedError",
    "PickToLearn",
    "Promise",
    "Proof",
    "Prover",
    "Raw",
    "Reserve",
    "ReservePlan",
    "Sampling",
    "Scored",
    "Share",
    "Size",
    "StableCompression",
    "Stored",
    "Tally",
    "digest",
    "fingerprints",
    "fit_around",
    "holdout_bound",
    "is_worth_threads",
    "lead_of",
    "one_of_each",
    "overlaps",
    "risk_bound",
    "sketch",
    "would_show",
]
