"""Data files and seeded generators."""

from linmc._schema.frames import is_frame as is_frame
from linmc.datasets._batches import Batch as Batch
from linmc.datasets._batches import read_batches as read_batches
from linmc.datasets._content import name_of as name_of
from linmc.datasets._dataset import Dataset
from linmc.datasets._formats import FORMATS as FORMATS
from linmc.datasets._frames import frame_groups as frame_groups
from linmc.datasets._frames import from_frame as from_frame
from linmc.datasets._read import read
from linmc.datasets._read import read_joined as read_joined
from linmc.datasets._synthetic.separable import make_separable
from linmc.datasets._synthetic.words import make_words

__all__ = ["Dataset", "make_separable", "make_words", "read"]
