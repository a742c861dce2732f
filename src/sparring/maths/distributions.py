"""Returns as distributions over evenly spaced atoms (Bellemare et al. 2017)."""

from torch import Tensor


def project(values: Tensor, chances: Tensor, atoms: Tensor) -> Tensor:
    """Share each value's chance between the two atoms around it, in proportion to their nearness.

    values and chances are [batch, n], atoms is [k]; returns [batch, k].
    """
    distance = (values.clamp(atoms[0], atoms[-1])[:, :, None] - atoms).abs() / (atoms[1] - atoms[0])
    return (chances[:, :, None] * (1 - distance).clamp(min=0)).sum(1)
