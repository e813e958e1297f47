"""Which channels add something of their own."""

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError
from engine.words import listing

SILENT_POWER = 1e-10  # of the loudest channel's
LEAST_OWN_POWER = 1e-7  # of a channel's: a scaled copy differs by its 16-bit rounding


def distinct_channels(signals: Floats) -> tuple[list[int], Floats, list[str]]:
    """Of centred (n_channels, n_samples): the channels kept, and notes on the others.

    The matrix (n_channels, n_kept) in between rebuilds every channel from those kept.
    """
    exact = signals.astype(float)
    covariance = exact @ exact.T
    powers, own = covariance.diagonal(), covariance.copy()
    kept, silent, copies = [], [], []
    for channel, power in enumerate(powers):
        if power <= SILENT_POWER * powers.max():
            silent.append(channel + 1)
        elif own[channel, channel] <= LEAST_OWN_POWER * power:
            copies.append(channel + 1)
        else:
            kept.append(channel)
            own -= np.outer(own[channel], own[channel]) / own[channel, channel]
    if not kept:
        raise InputError("The recording is silent, so there is nothing to separate.")
    if len(kept) == 1:
        raise InputError(
            f"Only channel {kept[0] + 1} holds sound of its own. "
            "Separating needs at least two microphones that hear different mixtures."
        )
    notes = [
        f"Channel{'s' * (len(numbers) > 1)} {listing(numbers)} "
        f"{'were' if len(numbers) > 1 else 'was'} left out, being {reason}."
        for numbers, reason in [(silent, "silent"), (copies, "a copy or a mix of the others")]
        if numbers
    ]
    return kept, np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[kept]).T, notes
