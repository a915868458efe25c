"""Signal processing."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.meaning.registry import meaning


@meaning("signal.fft")
def fourier_transform(node: Node, data: np.ndarray) -> np.ndarray:
    signal = np.zeros(data.shape[:-1], complex)
    signal.real, signal.imag = data[..., 0], data[..., 1] if data.shape[-1] == 2 else 0
    spectrum = (np.fft.ifft if node.attrs.inverse else np.fft.fft)(signal)
    return np.stack([spectrum.real, spectrum.imag], -1)[..., : node.spec.shape[-2], :]
