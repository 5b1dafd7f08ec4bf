"""The rows by which a sweep judges its machines."""

import numbers

from ..encoding import Encoder
from ..layers import visible_kind
from ..likelihood.held_out import HeldOut
from ..splitting import block_edges, split
from ..table import Data, LabelledData

_FEWEST_ROWS = 4


def hold_out(
    data: LabelledData, validation: Data | float, blocks: int | None
) -> tuple[LabelledData, HeldOut]:
    """Return the encoded rows to train on, and those to judge by: a share of them, or others."""
    if isinstance(validation, numbers.Real):
        data, rows = split(data, float(validation), blocks)
    else:
        rows = Encoder.of(data.values.shape[1], data.coding).encode(validation)
    if (n_rows := len(rows.values)) < _FEWEST_ROWS:
        raise ValueError(
            f"An error needs at least {_FEWEST_ROWS} held-out rows, and there are {n_rows}. "
            "Hold out more."
        )
    taught = visible_kind(data.coding.get("n_categories")), data.means(), len(data.values)
    held_out = HeldOut.of(rows, block_edges(n_rows, blocks), *taught)
    if held_out.n_effective < 1.5:
        raise ValueError("Nearly all the held-out weight is in one block, which gives no error.")
    return data, held_out
