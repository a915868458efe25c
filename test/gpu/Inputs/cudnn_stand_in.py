"""cuDNN's calls in NumPy, as its headers describe them. They are queued on the driver's stand-in.

Arguments pass through ctypes with the back end's own prototypes, as they would into the library.
"""

import ctypes

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from baton.offload import view
from baton.offload.cudnn.library import PARAMETERS

NOT_SUPPORTED, NHWC, RELU, FFT, PRECOMPUTED = 3000, 1, 1, 4, 1
DTYPES = {0: np.float32, 2: np.float16}


def scale(address):
    return ctypes.c_float.from_address(address).value


class StandIn:
    """Unless it `fuses`, it declines the fused call where that is to let NaN through."""

    def __init__(self, libcuda, fuses):
        self.libcuda, self.fuses, self.descriptors, self.callbacks = libcuda, fuses, [None], []
        for name, parameters in PARAMETERS.items():
            fallback = self._create if name.startswith("cudnnCreate") else lambda *_: 0
            method = getattr(self, name.removeprefix("cudnn"), fallback)
            prototype = ctypes.CFUNCTYPE(ctypes.c_int, *parameters)
            setattr(self, name, prototype(lambda *given, method=method: method(*given) or 0))
        self.cudnnGetErrorString = lambda status: str(status).encode()

    def _create(self, place):
        place[0] = len(self.descriptors)
        self.descriptors.append(None)

    def _enqueue(self, work):
        self.callbacks.append(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: work()))
        return self.libcuda.cuLaunchHostFunc(ctypes.c_void_p(self.stream), self.callbacks[-1], None)

    def _tensor(self, descriptor, address):
        """A view with the axes NCHW."""
        layout, dtype, (n, c, h, w) = self.descriptors[descriptor]
        if layout == NHWC:
            return view(address, (n, h, w, c), DTYPES[dtype]).transpose(0, 3, 1, 2)
        return view(address, (n, c, h, w), DTYPES[dtype])

    def _convolve(self, x_descriptor, x, w_descriptor, w, window):
        pad_h, pad_w, u, v, *rest = self.descriptors[window]
        assert rest == [1, 1, 1, 0], "no dilation, cross-correlation, and sums in float32"
        weights = self._tensor(w_descriptor, w).astype(np.float32)
        data = self._tensor(x_descriptor, x).astype(np.float32)
        padded = np.pad(data, [(0, 0), (0, 0), (pad_h,) * 2, (pad_w,) * 2])
        windows = sliding_window_view(padded, weights.shape[2:], (2, 3))[:, :, ::u, ::v]
        return np.tensordot(windows, weights, ((1, 4, 5), (1, 2, 3))).transpose(0, 3, 1, 2)

    def _activate(self, descriptor, x):
        function, keeps_nan = self.descriptors[descriptor]
        return (np.maximum if keeps_nan else np.fmax)(x, 0) if function == RELU else x

    def _blend(self, alpha, compute, beta, descriptor, address):
        alpha, beta, y = scale(alpha), scale(beta), self._tensor(descriptor, address)
        return self._enqueue(lambda: np.copyto(y, alpha * compute() + (beta * y if beta else 0)))

    def SetStream(self, _handle, stream):
        self.stream = stream

    def SetTensor4dDescriptor(self, descriptor, layout, dtype, *shape):
        self.descriptors[descriptor] = layout, dtype, shape

    def SetFilter4dDescriptor(self, descriptor, dtype, layout, *shape):
        self.descriptors[descriptor] = layout, dtype, shape

    def SetConvolution2dDescriptor(self, descriptor, *window):
        self.descriptors[descriptor] = window

    def SetActivationDescriptor(self, descriptor, function, keeps_nan, _ceiling):
        self.descriptors[descriptor] = function, keeps_nan

    def GetConvolutionForwardAlgorithm_v7(self, *arguments):
        *_, count, rankings = arguments
        count[0], rankings[0].algo, rankings[1].algo = 2, FFT, PRECOMPUTED

    def ConvolutionForward(self, _handle, alpha, *arguments):
        *operands, algorithm, workspace, _size, beta, y_descriptor, y = arguments
        if algorithm != PRECOMPUTED or workspace % 256:
            return NOT_SUPPORTED
        return self._blend(alpha, lambda: self._convolve(*operands), beta, y_descriptor, y)

    def ConvolutionBiasActivationForward(self, _handle, alpha, *arguments):
        operands, (beta, _, _z, *bias, activation, y_descriptor, y) = arguments[:5], arguments[8:]

        def compute():
            return self._activate(activation, self._convolve(*operands) + self._tensor(*bias))

        if self.descriptors[activation][1] and not self.fuses:
            return NOT_SUPPORTED
        return self._blend(alpha, compute, beta, y_descriptor, y)

    def AddTensor(self, _handle, alpha, descriptor, address, *result):
        return self._blend(alpha, lambda: self._tensor(descriptor, address), *result)

    def ActivationForward(self, _handle, activation, alpha, descriptor, address, *result):
        return self._blend(
            alpha, lambda: self._activate(activation, self._tensor(descriptor, address)), *result
        )
