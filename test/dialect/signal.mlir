// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed Fourier transforms.

func.func @three_parts(%a: tensor<8x3xf32>) {
  // expected-error @+1 {{needs a last axis of extent 1 or 2}}
  %0 = relay.signal.fft %a : (tensor<8x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @too_many_bins(%a: tensor<8x2xf32>) {
  // expected-error @+1 {{needs a length of at least 9}}
  %0 = relay.signal.fft %a {bins = 9} : (tensor<8x2xf32>) -> tensor<f32>
  return
}
