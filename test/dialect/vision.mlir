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

// -----

func.func @roi_layout(%a: tensor<1x3x4x4xf32>, %b: tensor<2x5xf32>) {
  // expected-error @+1 {{layout must be one of}}
  %0 = relay.vision.roi_pool %a, %b {pooled_size = [2, 2], spatial_scale = 1.0, layout = "CHWN"}
    : (tensor<1x3x4x4xf32>, tensor<2x5xf32>) -> tensor<f32>
  return
}

// -----

func.func @roi_fields(%a: tensor<1x3x4x4xf32>, %b: tensor<2x4xf32>) {
  // expected-error @+1 {{needs rois of shape [?, 5]}}
  %0 = relay.vision.roi_pool %a, %b {pooled_size = [2, 2], spatial_scale = 1.0}
    : (tensor<1x3x4x4xf32>, tensor<2x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @roi_bins(%a: tensor<1x3x4x4xf32>, %b: tensor<2x5xf32>) {
  // expected-error @+1 {{pooled_size must be from 1}}
  %0 = relay.vision.roi_align %a, %b {pooled_size = [2, 0], spatial_scale = 1.0}
    : (tensor<1x3x4x4xf32>, tensor<2x5xf32>) -> tensor<f32>
  return
}

// -----

func.func @roi_mode(%a: tensor<1x3x4x4xf32>, %b: tensor<2x5xf32>) {
  // expected-error @+1 {{mode must be one of}}
  %0 = relay.vision.roi_align %a, %b {pooled_size = [2, 2], spatial_scale = 1.0, mode = "min"}
    : (tensor<1x3x4x4xf32>, tensor<2x5xf32>) -> tensor<f32>
  return
}

// -----

func.func @score_field(%a: tensor<1x3x5xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{a box has only 5 fields}}
  %0 = relay.vision.get_valid_counts %a, %b {score_index = 5}
    : (tensor<1x3x5xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @score_thresholds(%a: tensor<1x3x5xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{score_threshold must be a scalar}}
  %0 = relay.vision.get_valid_counts %a, %b : (tensor<1x3x5xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @corner_fields(%a: tensor<1x3x5xf32>, %b: tensor<1xi32>, %c: tensor<1x3xi32>, %d: tensor<i32>, %e: tensor<f32>) {
  // expected-error @+1 {{a box has only 5 fields}}
  %0 = relay.vision.non_max_suppression %a, %b, %c, %d, %e
    : (tensor<1x3x5xf32>, tensor<1xi32>, tensor<1x3xi32>, tensor<i32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @valid_counts(%a: tensor<1x3x6xf32>, %b: tensor<2xi32>, %c: tensor<1x3xi32>, %d: tensor<i32>, %e: tensor<f32>) {
  // expected-error @+1 {{needs valid_count of shape [1]}}
  %0 = relay.vision.non_max_suppression %a, %b, %c, %d, %e
    : (tensor<1x3x6xf32>, tensor<2xi32>, tensor<1x3xi32>, tensor<i32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @output_sizes(%a: tensor<1x3x6xf32>, %b: tensor<1xi32>, %c: tensor<1x3xi32>, %d: tensor<2xi32>, %e: tensor<f32>) {
  // expected-error @+1 {{max_output_size must be a scalar}}
  %0 = relay.vision.non_max_suppression %a, %b, %c, %d, %e
    : (tensor<1x3x6xf32>, tensor<1xi32>, tensor<1x3xi32>, tensor<2xi32>, tensor<f32>) -> tensor<f32>
  return
}
