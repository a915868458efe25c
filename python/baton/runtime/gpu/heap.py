"""The GPU's memory for a run's tensors whose sizes depend on data."""

from dataclasses import dataclass

from baton.runtime.gpu.device import Device


@dataclass
class _Block:
    size: int
    references: int = 1


class Heap:
    """A block without references waits for the next allocation, which takes it over or frees it.

    Work is queued in order, so only freeing has to wait for the kernels that still read a block.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._blocks: dict[int, _Block] = {}
        self._unused: list[int] = []

    def allocate(self, size: int) -> int:
        size = max(size, 1)
        for address in self._unused:
            if size <= self._blocks[address].size <= 2 * size:
                self._unused.remove(address)
                self.count(address, 1)
                return address
        self._free(self._unused)
        address = self._device.allocate(size)
        self._blocks[address] = _Block(size)
        return address

    def reuse(self, address: int, size: int) -> int:
        """A second reference to this block if it has only one, and otherwise a new block."""
        if self._blocks[address].references > 1:
            return self.allocate(size)
        self.count(address, 1)
        return address

    def count(self, address: int, change: int) -> None:
        block = self._blocks[address]
        block.references += change
        if not block.references:
            self._unused.append(address)

    def clear(self) -> None:
        self._free(list(self._blocks))

    def _free(self, addresses: list[int]) -> None:
        """They include all that are unused."""
        if addresses:
            self._device.wait()
        self._unused = []
        for address in addresses:
            del self._blocks[address]
            self._device.free(address)
