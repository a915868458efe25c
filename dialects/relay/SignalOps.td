// Signal processing.

include "Base.td"

def Relay_FourierOp : Relay_Operator<"signal.fft", Opaque, "inferFourier"> {
  let summary = "The discrete Fourier transform along the last axis but one";
  let description = [{
    The last axis has the real part, and perhaps the imaginary one. The result has both, for the
    first `bins` frequencies, or for all if that is 0. The `inverse` transform divides by the length.

    1. The last axis has extent 1 or 2.
    2. The length is at least 1, and at least `bins`. To be compiled, it must be fixed.
  }];
  let arguments = (ins
    Relay_FloatTensor:$data, Relay_Bool<"false">:$inverse, Relay_Int<0>:$bins);
  let example = "%x : (tensor<3x12x2xf32>) -> tensor<3x12x2xf32>";
}
