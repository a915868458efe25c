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

defvar Relay_RoiRule = [{
    A roi is `[image, x1, y1, x2, y2]`, and `spatial_scale` scales its corners. A negative image
    counts from the end, and one out of range is an error at run time.

    1. `layout` is `NCHW` or `NHWC`, and the image is not empty.
    2. `rois` is `[count, 5]`.
    3. `pooled_size` has two positive values.
  }];

def Relay_RoiAlignOp :
    Relay_Operator<"vision.roi_align", OutElemwiseFusable, "inferRoiAlign">, Relay_Composite {
  let summary = "Pools bilinear samples in the bins of each region of interest";
  let description = !strconcat([{
    A roi is at least 1 wide and high. A bin has `sample_ratio` samples along each axis, or if that
    is not positive, as many as its size rounded up.}], Relay_RoiRule, [{  4. `mode` is `avg` or `max`.
  }]);
  let arguments = (ins
    Relay_FloatTensor:$data, Relay_FloatTensor:$rois, I64ArrayAttr:$pooled_size,
    F64Attr:$spatial_scale, Relay_Int<-1>:$sample_ratio, Relay_String<"NCHW">:$layout,
    Relay_String<"avg">:$mode);
  let example = [{
    %x, %rois {pooled_size = [2, 3], spatial_scale = 2.0, sample_ratio = 2}
      : (tensor<9x4x6x7xf32>, tensor<8x5xf32>) -> tensor<8x4x2x3xf32>
  }];
}

def Relay_RoiPoolOp :
    Relay_Operator<"vision.roi_pool", OutElemwiseFusable, "inferRoiPool">, Relay_Composite {
  let summary = "The maximum in each bin of each region of interest, or 0 if the bin is empty";
  let description = !strconcat([{
    The corners are rounded, and both are in the roi. Bins are as in an adaptive pool.}],
    Relay_RoiRule);
  let arguments = (ins
    Relay_FloatTensor:$data, Relay_FloatTensor:$rois, I64ArrayAttr:$pooled_size,
    F64Attr:$spatial_scale, Relay_String<"NCHW">:$layout);
  let example = [{
    %x, %rois {pooled_size = [2, 3], spatial_scale = 2.0}
      : (tensor<9x4x6x7xf32>, tensor<8x5xf32>) -> tensor<8x4x2x3xf32>
  }];
}

def Relay_GetValidCountsOp :
    Relay_Operator<"vision.get_valid_counts", Opaque, "inferValidCounts">, Relay_Composite {
  let summary = "Moves the boxes that score above a threshold to the front";
  let description = [{
    A box whose class is negative is not valid; a negative `id_index` means that there are no
    classes. The results are each image's count, its valid boxes and their former positions. The
    last two are filled up with -1.

    1. The data is `[images, boxes, fields]`, and the two indices name fields.
    2. `score_threshold` has one element.
  }];
  let arguments = (ins
    Relay_FloatTensor:$data, Relay_NumberTensor:$score_threshold, Relay_Int<0>:$id_index,
    Relay_Int<1>:$score_index);
  let example = [{
    %x, %threshold
      : (tensor<2x9x6xf32>, tensor<f32>) -> tuple<tensor<2xi32>, tensor<2x9x6xf32>, tensor<2x9xi32>>
  }];
}

def Relay_NonMaxSuppressionOp :
    Relay_Operator<"vision.non_max_suppression", Opaque, "inferNonMaxSuppression">, Relay_Composite {
  let summary = "Greedy non-maximum suppression, on the results of `vision.get_valid_counts`";
  let description = [{
    The `top_k` best of an image's first `valid_count` boxes go in order of falling score. One is
    dropped if its score is not positive, its class is negative, `max_output_size` are kept
    already, or its intersection over union with a kept box of its class reaches `iou_threshold`.
    With `force_suppress` classes do not matter, and a negative limit means none. A threshold that
    is not positive keeps the valid boxes as they are.

    The result is the boxes in that order, with -1 for those that are dropped, which go last with
    `invalid_to_bottom`. With `return_indices` it is the kept boxes' entries of `indices`, filled
    up with -1, and their count.

    1. The data is `[images, boxes, fields]`, and the attributes name fields.
    2. `valid_count` is `[images]`, and `indices` is `[images, boxes]`.
    3. `max_output_size` and `iou_threshold` have one element.
  }];
  let arguments = (ins
    Relay_FloatTensor:$data, Relay_IntegerTensor:$valid_count, Relay_IntegerTensor:$indices,
    Relay_IntegerTensor:$max_output_size, Relay_NumberTensor:$iou_threshold,
    Relay_Bool<"false">:$force_suppress, Relay_Int<-1>:$top_k, Relay_Int<2>:$coord_start,
    Relay_Int<1>:$score_index, Relay_Int<0>:$id_index, Relay_Bool<"true">:$return_indices,
    Relay_Bool<"false">:$invalid_to_bottom);
  let example = [{
    %x, %count, %indices, %limit, %threshold
      : (tensor<2x9x6xf32>, tensor<2xui8>, tensor<2x9xi32>, tensor<i32>, tensor<f32>)
      -> tuple<tensor<2x9xi32>, tensor<2x1xi32>>
  }];
}
