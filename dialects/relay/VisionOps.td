// Ops on the boxes of object detection.

include "Base.td"

def Relay_SuppressOverlapsOp :
    Relay_Operator<"vision.suppress_overlaps", Opaque, "inferSuppressOverlaps"> {
  let summary = "Which boxes survive greedy non-maximum suppression";
  let description = [{
    A box is `[low y, low x, high y, high x]`, and each row of boxes comes best first. An eligible
    box is kept unless `limit` are kept already, or its intersection over union with one of those
    is above `threshold`. Boxes that share no area never suppress each other.

    1. `eligible` has at least one axis, and `boxes` has its shape followed by 4.
    2. `limit` and `threshold` are scalars, the second of the boxes' element type.
  }];
  let arguments = (ins
    Relay_FloatTensor:$boxes, Relay_BoolTensor:$eligible, Relay_IntegerTensor:$limit,
    Relay_FloatTensor:$threshold);
  let example = [{
    %boxes, %eligible, %limit, %threshold
      : (tensor<2x9x4xf32>, tensor<2x9xi1>, tensor<i64>, tensor<f32>) -> tensor<2x9xi1>
  }];
}

def Relay_SelectBoxesOp : Relay_Operator<"vision.select_boxes", Opaque, "inferSelectBoxes"> {
  let summary = "Greedy non-maximum suppression, for each image and class";
  let description = [{
    Each class ranks its image's eligible boxes by their scores, as `argsort` does, and keeps some
    as `vision.suppress_overlaps` does. The result has a row `[image, class, box]` for each that is
    kept, best first within a class. Here a box may be any two opposite corners.

    1. `scores` and `eligible` are `[images, classes, boxes]`, and `boxes` is `[images, boxes, 4]`.
    2. `limit` and `threshold` are scalars, the second of the boxes' element type.
  }];
  let arguments = (ins
    Relay_FloatTensor:$boxes, Relay_FloatTensor:$scores, Relay_BoolTensor:$eligible,
    Relay_IntegerTensor:$limit, Relay_FloatTensor:$threshold);
  let example = [{
    %boxes, %scores, %eligible, %limit, %threshold
      : (tensor<2x9x4xf32>, tensor<2x3x9xf32>, tensor<2x3x9xi1>, tensor<i64>, tensor<f32>)
      -> tensor<?x3xi64>
  }];
}
