// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed suppression of boxes.

func.func @box_shape(%a: tensor<9x5xf32>, %b: tensor<9xi1>, %c: tensor<i64>, %d: tensor<f32>) {
  // expected-error @+1 {{needs rows of boxes of shape [9, 4], but has [9, 5]}}
  %0 = relay.vision.suppress_overlaps %a, %b, %c, %d
    : (tensor<9x5xf32>, tensor<9xi1>, tensor<i64>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @vector_limit(%a: tensor<9x4xf32>, %b: tensor<9xi1>, %c: tensor<1xi64>, %d: tensor<f32>) {
  // expected-error @+1 {{limit must be a scalar}}
  %0 = relay.vision.suppress_overlaps %a, %b, %c, %d
    : (tensor<9x4xf32>, tensor<9xi1>, tensor<1xi64>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @box_count(%a: tensor<1x8x4xf32>, %b: tensor<1x2x9xf32>, %c: tensor<1x2x9xi1>,
                     %d: tensor<i64>, %e: tensor<f32>) {
  // expected-error @+1 {{needs boxes of shape [1, 9, 4], but has [1, 8, 4]}}
  %0 = relay.vision.select_boxes %a, %b, %c, %d, %e
    : (tensor<1x8x4xf32>, tensor<1x2x9xf32>, tensor<1x2x9xi1>, tensor<i64>, tensor<f32>) -> tensor<f32>
  return
}
