// RUN: %opt %s -o /dev/null

// One use of each operator. operators.json has a summary of each result.
func.func @abs(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.abs %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @acos(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.acos %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @acosh(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.acosh %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @add(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.add %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @all(%arg0: tensor<2x3x21xi1>) -> tensor<2x21xi1> {
  %0 = relay.all %arg0 {axis = [1]} : (tensor<2x3x21xi1>) -> tensor<2x21xi1>
  return %0 : tensor<2x21xi1>
}
func.func @annotation.cast_hint(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = relay.annotation.cast_hint %arg0 {dtype = "int8"} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @annotation.checkpoint(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = relay.annotation.checkpoint %arg0 : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @annotation.compiler_begin(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = relay.annotation.compiler_begin %arg0 {compiler = "cudnn"} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @annotation.compiler_end(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = relay.annotation.compiler_end %arg0 {compiler = "cudnn"} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @annotation.simulated_quantize(%arg0: tensor<20xf32>, %arg1: tensor<f32>, %arg2: tensor<f32>, %arg3: tensor<f32>) -> tensor<20xf32> {
  %0 = relay.annotation.simulated_quantize %arg0, %arg1, %arg2, %arg3 : (tensor<20xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<20xf32>
  return %0 : tensor<20xf32>
}
func.func @annotation.stop_fusion(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = relay.annotation.stop_fusion %arg0 : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @any(%arg0: tensor<2x3x21xi1>) -> tensor<2x21xi1> {
  %0 = relay.any %arg0 {axis = [1]} : (tensor<2x3x21xi1>) -> tensor<2x21xi1>
  return %0 : tensor<2x21xi1>
}
func.func @arange(%arg0: tensor<i64>, %arg1: tensor<i64>, %arg2: tensor<i64>) -> tensor<?xi64> {
  %0 = relay.arange %arg0, %arg1, %arg2 : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<?xi64>
  return %0 : tensor<?xi64>
}
func.func @argmax(%arg0: tensor<3x21xf32>) -> tensor<3xi32> {
  %0 = relay.argmax %arg0 {axis = [1]} : (tensor<3x21xf32>) -> tensor<3xi32>
  return %0 : tensor<3xi32>
}
func.func @argmin(%arg0: tensor<3x21xf32>) -> tensor<3xi32> {
  %0 = relay.argmin %arg0 {axis = [1]} : (tensor<3x21xf32>) -> tensor<3xi32>
  return %0 : tensor<3xi32>
}
func.func @argsort(%arg0: tensor<3x21xf32>) -> tensor<3x21xi32> {
  %0 = relay.argsort %arg0 : (tensor<3x21xf32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @argwhere(%arg0: tensor<3x21xi1>) -> tensor<?x2xi32> {
  %0 = relay.argwhere %arg0 : (tensor<3x21xi1>) -> tensor<?x2xi32>
  return %0 : tensor<?x2xi32>
}
func.func @asin(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.asin %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @asinh(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.asinh %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @atan(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.atan %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @atanh(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.atanh %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @bitwise_and(%arg0: tensor<3x1xi32>, %arg1: tensor<21xi32>) -> tensor<3x21xi32> {
  %0 = relay.bitwise_and %arg0, %arg1 : (tensor<3x1xi32>, tensor<21xi32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @bitwise_not(%arg0: tensor<3x21xi32>) -> tensor<3x21xi32> {
  %0 = relay.bitwise_not %arg0 : (tensor<3x21xi32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @bitwise_or(%arg0: tensor<3x1xi32>, %arg1: tensor<21xi32>) -> tensor<3x21xi32> {
  %0 = relay.bitwise_or %arg0, %arg1 : (tensor<3x1xi32>, tensor<21xi32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @bitwise_xor(%arg0: tensor<3x1xi32>, %arg1: tensor<21xi32>) -> tensor<3x21xi32> {
  %0 = relay.bitwise_xor %arg0, %arg1 : (tensor<3x1xi32>, tensor<21xi32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @broadcast_to(%arg0: tensor<3x1xf32>) -> tensor<2x3x5xf32> {
  %0 = relay.broadcast_to %arg0 {shape = [2, 3, 5]} : (tensor<3x1xf32>) -> tensor<2x3x5xf32>
  return %0 : tensor<2x3x5xf32>
}
func.func @broadcast_to_like(%arg0: tensor<3x1xf32>, %arg1: tensor<2x3x5xi32>) -> tensor<2x3x5xf32> {
  %0 = relay.broadcast_to_like %arg0, %arg1 : (tensor<3x1xf32>, tensor<2x3x5xi32>) -> tensor<2x3x5xf32>
  return %0 : tensor<2x3x5xf32>
}
func.func @cast(%arg0: tensor<3x21xf32>) -> tensor<3x21xi32> {
  %0 = relay.cast %arg0 {dtype = "int32"} : (tensor<3x21xf32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @cast_like(%arg0: tensor<3x21xf32>, %arg1: tensor<2xi32>) -> tensor<3x21xi32> {
  %0 = relay.cast_like %arg0, %arg1 : (tensor<3x21xf32>, tensor<2xi32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @ceil(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.ceil %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @clip(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.clip %arg0 {a_max = 5.000000e-01 : f64, a_min = 0.000000e+00 : f64} : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @collapse_sum_like(%arg0: tensor<2x3x5xf32>, %arg1: tensor<3x1xf32>) -> tensor<3x1xf32> {
  %0 = relay.collapse_sum_like %arg0, %arg1 : (tensor<2x3x5xf32>, tensor<3x1xf32>) -> tensor<3x1xf32>
  return %0 : tensor<3x1xf32>
}
func.func @collapse_sum_to(%arg0: tensor<2x3x5xf32>) -> tensor<3x1xf32> {
  %0 = relay.collapse_sum_to %arg0 {shape = [3, 1]} : (tensor<2x3x5xf32>) -> tensor<3x1xf32>
  return %0 : tensor<3x1xf32>
}
func.func @concatenate(%arg0: tuple<tensor<2x3xf32>, tensor<2x5xf32>>) -> tensor<2x8xf32> {
  %0 = relay.concatenate %arg0 {axis = 1 : i64} : (tuple<tensor<2x3xf32>, tensor<2x5xf32>>) -> tensor<2x8xf32>
  return %0 : tensor<2x8xf32>
}
func.func @copy(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.copy %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @cos(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.cos %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @cosh(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.cosh %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @cumprod(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.cumprod %arg0 {axis = 1 : i64} : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @cumsum(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.cumsum %arg0 {axis = 1 : i64} : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @dequantize_linear(%arg0: tensor<3x20xui8>, %arg1: tensor<20xf32>, %arg2: tensor<ui8>) -> tensor<3x20xf32> {
  %0 = relay.dequantize_linear %arg0, %arg1, %arg2 : (tensor<3x20xui8>, tensor<20xf32>, tensor<ui8>) -> tensor<3x20xf32>
  return %0 : tensor<3x20xf32>
}
func.func @divide(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.divide %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @dyn.broadcast_to(%arg0: tensor<4xf32>) -> tensor<?x4xf32> {
  %shape = relay.constant dense<[3, 4]> : tensor<2xui8>
  %0 = relay.dyn.broadcast_to %arg0, %shape {extents = [-1, 4]} : (tensor<4xf32>, tensor<2xui8>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}
func.func @dyn.reshape(%arg0: tensor<3x4xf32>, %arg1: tensor<2xi64>) -> tensor<2x6xf32> {
  %0 = relay.dyn.reshape %arg0, %arg1 {extents = [2, 6]} : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<2x6xf32>
  return %0 : tensor<2x6xf32>
}
func.func @equal(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xi1> {
  %0 = relay.equal %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @erf(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.erf %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @exp(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.exp %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @expand_dims(%arg0: tensor<3xf32>) -> tensor<3x1x1xf32> {
  %0 = relay.expand_dims %arg0 {axis = 1 : i64, num_newaxis = 2 : i64} : (tensor<3xf32>) -> tensor<3x1x1xf32>
  return %0 : tensor<3x1x1xf32>
}
func.func @expm1(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.expm1 %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @fixed_point_multiply(%arg0: tensor<20xi32>) -> tensor<20xi32> {
  %0 = relay.fixed_point_multiply %arg0 {multiplier = 1610612736 : i64, shift = -1 : i64} : (tensor<20xi32>) -> tensor<20xi32>
  return %0 : tensor<20xi32>
}
func.func @floor(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.floor %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @floor_divide(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.floor_divide %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @floor_mod(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.floor_mod %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @full(%arg0: tensor<f32>) -> tensor<2x3xf32> {
  %0 = relay.full %arg0 {shape = [2, 3]} : (tensor<f32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
func.func @full_like(%arg0: tensor<2x3xf32>, %arg1: tensor<i32>) -> tensor<2x3xf32> {
  %0 = relay.full_like %arg0, %arg1 : (tensor<2x3xf32>, tensor<i32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
func.func @gather(%arg0: tensor<3x10xf32>, %arg1: tensor<3x4xi64>) -> tensor<3x4xf32> {
  %0 = relay.gather %arg0, %arg1 {axis = 1 : i64} : (tensor<3x10xf32>, tensor<3x4xi64>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}
func.func @gather_nd(%arg0: tensor<10x11x5xf32>, %arg1: tensor<2x7xi64>) -> tensor<7x5xf32> {
  %0 = relay.gather_nd %arg0, %arg1 : (tensor<10x11x5xf32>, tensor<2x7xi64>) -> tensor<7x5xf32>
  return %0 : tensor<7x5xf32>
}
func.func @greater(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xi1> {
  %0 = relay.greater %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @greater_equal(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xi1> {
  %0 = relay.greater_equal %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @isfinite(%arg0: tensor<3x21xf32>) -> tensor<3x21xi1> {
  %0 = relay.isfinite %arg0 : (tensor<3x21xf32>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @isinf(%arg0: tensor<3x21xf32>) -> tensor<3x21xi1> {
  %0 = relay.isinf %arg0 : (tensor<3x21xf32>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @isnan(%arg0: tensor<3x21xf32>) -> tensor<3x21xi1> {
  %0 = relay.isnan %arg0 : (tensor<3x21xf32>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @layout_transform(%arg0: tensor<1x8x3x5xf32>) -> tensor<1x2x3x5x4xf32> {
  %0 = relay.layout_transform %arg0 {dst_layout = "NCHW4c", src_layout = "NCHW"} : (tensor<1x8x3x5xf32>) -> tensor<1x2x3x5x4xf32>
  return %0 : tensor<1x2x3x5x4xf32>
}
func.func @left_shift(%arg0: tensor<3x1xi32>, %arg1: tensor<21xi32>) -> tensor<3x21xi32> {
  %0 = relay.left_shift %arg0, %arg1 : (tensor<3x1xi32>, tensor<21xi32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @less(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xi1> {
  %0 = relay.less %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @less_equal(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xi1> {
  %0 = relay.less_equal %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @log(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.log %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @log10(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.log10 %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @log1p(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.log1p %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @log2(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.log2 %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @logical_and(%arg0: tensor<3x1xi1>, %arg1: tensor<21xi1>) -> tensor<3x21xi1> {
  %0 = relay.logical_and %arg0, %arg1 : (tensor<3x1xi1>, tensor<21xi1>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @logical_not(%arg0: tensor<3x21xi1>) -> tensor<3x21xi1> {
  %0 = relay.logical_not %arg0 : (tensor<3x21xi1>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @logical_or(%arg0: tensor<3x1xi1>, %arg1: tensor<21xi1>) -> tensor<3x21xi1> {
  %0 = relay.logical_or %arg0, %arg1 : (tensor<3x1xi1>, tensor<21xi1>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @logical_xor(%arg0: tensor<3x1xi1>, %arg1: tensor<21xi1>) -> tensor<3x21xi1> {
  %0 = relay.logical_xor %arg0, %arg1 : (tensor<3x1xi1>, tensor<21xi1>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @max(%arg0: tensor<2x3x21xf32>) -> tensor<2x21xf32> {
  %0 = relay.max %arg0 {axis = [1]} : (tensor<2x3x21xf32>) -> tensor<2x21xf32>
  return %0 : tensor<2x21xf32>
}
func.func @maximum(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.maximum %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @mean(%arg0: tensor<2x3x21xf32>) -> tensor<2x21xf32> {
  %0 = relay.mean %arg0 {axis = [1]} : (tensor<2x3x21xf32>) -> tensor<2x21xf32>
  return %0 : tensor<2x21xf32>
}
func.func @min(%arg0: tensor<2x3x21xf32>) -> tensor<2x21xf32> {
  %0 = relay.min %arg0 {axis = [1]} : (tensor<2x3x21xf32>) -> tensor<2x21xf32>
  return %0 : tensor<2x21xf32>
}
func.func @minimum(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.minimum %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @mod(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.mod %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @multiply(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.multiply %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @ndarray_size(%arg0: tensor<2x3x4xf32>) -> tensor<i32> {
  %0 = relay.ndarray_size %arg0 : (tensor<2x3x4xf32>) -> tensor<i32>
  return %0 : tensor<i32>
}
func.func @negative(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.negative %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @nn.adaptive_avg_pool2d(%arg0: tensor<1x3x5x7xf32>) -> tensor<1x3x2x3xf32> {
  %0 = relay.nn.adaptive_avg_pool2d %arg0 {output_size = [2, 3]} : (tensor<1x3x5x7xf32>) -> tensor<1x3x2x3xf32>
  return %0 : tensor<1x3x2x3xf32>
}
func.func @nn.adaptive_max_pool2d(%arg0: tensor<1x3x5x7xf32>) -> tensor<1x3x2x3xf32> {
  %0 = relay.nn.adaptive_max_pool2d %arg0 {output_size = [2, 3]} : (tensor<1x3x5x7xf32>) -> tensor<1x3x2x3xf32>
  return %0 : tensor<1x3x2x3xf32>
}
func.func @nn.attention(%arg0: tensor<1x2x5x4xf32>, %arg1: tensor<1x2x7x4xf32>, %arg2: tensor<1x2x7x3xf32>, %arg3: tensor<5x7xf32>) -> tensor<1x2x5x3xf32> {
  %0 = relay.nn.attention %arg0, %arg1, %arg2, %arg3 {scale = 5.000000e-01 : f64} : (tensor<1x2x5x4xf32>, tensor<1x2x7x4xf32>, tensor<1x2x7x3xf32>, tensor<5x7xf32>) -> tensor<1x2x5x3xf32>
  return %0 : tensor<1x2x5x3xf32>
}
func.func @nn.avg_pool1d(%arg0: tensor<1x3x5xf32>) -> tensor<1x3x4xf32> {
  %0 = relay.nn.avg_pool1d %arg0 {pool_size = [2]} : (tensor<1x3x5xf32>) -> tensor<1x3x4xf32>
  return %0 : tensor<1x3x4xf32>
}
func.func @nn.avg_pool2d(%arg0: tensor<1x3x5x5xf32>) -> tensor<1x3x4x4xf32> {
  %0 = relay.nn.avg_pool2d %arg0 {pool_size = [2, 2]} : (tensor<1x3x5x5xf32>) -> tensor<1x3x4x4xf32>
  return %0 : tensor<1x3x4x4xf32>
}
func.func @nn.avg_pool3d(%arg0: tensor<1x3x5x5x5xf32>) -> tensor<1x3x4x4x4xf32> {
  %0 = relay.nn.avg_pool3d %arg0 {pool_size = [2, 2, 2]} : (tensor<1x3x5x5x5xf32>) -> tensor<1x3x4x4x4xf32>
  return %0 : tensor<1x3x4x4x4xf32>
}
func.func @nn.batch_flatten(%arg0: tensor<2x3x4xf32>) -> tensor<2x12xf32> {
  %0 = relay.nn.batch_flatten %arg0 : (tensor<2x3x4xf32>) -> tensor<2x12xf32>
  return %0 : tensor<2x12xf32>
}
func.func @nn.batch_matmul(%arg0: tensor<2x7x5xf32>, %arg1: tensor<2x19x5xf32>) -> tensor<2x7x19xf32> {
  %0 = relay.nn.batch_matmul %arg0, %arg1 : (tensor<2x7x5xf32>, tensor<2x19x5xf32>) -> tensor<2x7x19xf32>
  return %0 : tensor<2x7x19xf32>
}
func.func @nn.batch_norm(%arg0: tensor<2x3x5xf32>, %arg1: tensor<3xf32>, %arg2: tensor<3xf32>, %arg3: tensor<3xf32>, %arg4: tensor<3xf32>) -> tuple<tensor<2x3x5xf32>, tensor<3xf32>, tensor<3xf32>> {
  %0 = relay.nn.batch_norm %arg0, %arg1, %arg2, %arg3, %arg4 : (tensor<2x3x5xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tuple<tensor<2x3x5xf32>, tensor<3xf32>, tensor<3xf32>>
  return %0 : tuple<tensor<2x3x5xf32>, tensor<3xf32>, tensor<3xf32>>
}
func.func @nn.bias_add(%arg0: tensor<2x3x5xf32>, %arg1: tensor<3xf32>) -> tensor<2x3x5xf32> {
  %0 = relay.nn.bias_add %arg0, %arg1 : (tensor<2x3x5xf32>, tensor<3xf32>) -> tensor<2x3x5xf32>
  return %0 : tensor<2x3x5xf32>
}
func.func @nn.conv1d(%arg0: tensor<1x4x20xf32>, %arg1: tensor<6x4x3xf32>) -> tensor<1x6x16xf32> {
  %0 = relay.nn.conv1d %arg0, %arg1 {dilation = [2]} : (tensor<1x4x20xf32>, tensor<6x4x3xf32>) -> tensor<1x6x16xf32>
  return %0 : tensor<1x6x16xf32>
}
func.func @nn.conv1d_transpose(%arg0: tensor<1x4x5xf32>, %arg1: tensor<4x6x8xf32>) -> tensor<1x6x24xf32> {
  %0 = relay.nn.conv1d_transpose %arg0, %arg1 {strides = [4]} : (tensor<1x4x5xf32>, tensor<4x6x8xf32>) -> tensor<1x6x24xf32>
  return %0 : tensor<1x6x24xf32>
}
func.func @nn.conv2d(%arg0: tensor<1x3x8x8xf32>, %arg1: tensor<16x3x3x3xf32>) -> tensor<1x16x4x4xf32> {
  %0 = relay.nn.conv2d %arg0, %arg1 {padding = [1, 1, 1, 1], strides = [2, 2]} : (tensor<1x3x8x8xf32>, tensor<16x3x3x3xf32>) -> tensor<1x16x4x4xf32>
  return %0 : tensor<1x16x4x4xf32>
}
func.func @nn.conv2d_transpose(%arg0: tensor<1x8x4x4xf32>, %arg1: tensor<8x3x3x3xf32>) -> tensor<1x3x8x8xf32> {
  %0 = relay.nn.conv2d_transpose %arg0, %arg1 {output_padding = [1, 1], padding = [1, 1, 1, 1], strides = [2, 2]} : (tensor<1x8x4x4xf32>, tensor<8x3x3x3xf32>) -> tensor<1x3x8x8xf32>
  return %0 : tensor<1x3x8x8xf32>
}
func.func @nn.conv3d(%arg0: tensor<1x4x3x4x5xf32>, %arg1: tensor<6x2x2x2x2xf32>) -> tensor<1x6x2x3x4xf32> {
  %0 = relay.nn.conv3d %arg0, %arg1 {groups = 2 : i64} : (tensor<1x4x3x4x5xf32>, tensor<6x2x2x2x2xf32>) -> tensor<1x6x2x3x4xf32>
  return %0 : tensor<1x6x2x3x4xf32>
}
func.func @nn.conv3d_transpose(%arg0: tensor<1x4x2x3x4xf32>, %arg1: tensor<4x3x2x2x2xf32>) -> tensor<1x6x3x4x5xf32> {
  %0 = relay.nn.conv3d_transpose %arg0, %arg1 {groups = 2 : i64} : (tensor<1x4x2x3x4xf32>, tensor<4x3x2x2x2xf32>) -> tensor<1x6x3x4x5xf32>
  return %0 : tensor<1x6x3x4x5xf32>
}
func.func @nn.cross_entropy(%arg0: tensor<3x21xf32>, %arg1: tensor<3x21xf32>) -> tensor<f32> {
  %0 = relay.nn.cross_entropy %arg0, %arg1 : (tensor<3x21xf32>, tensor<3x21xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func @nn.cross_entropy_with_logits(%arg0: tensor<3x21xf32>, %arg1: tensor<3x21xf32>) -> tensor<f32> {
  %0 = relay.nn.cross_entropy_with_logits %arg0, %arg1 : (tensor<3x21xf32>, tensor<3x21xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func @nn.dense(%arg0: tensor<7x5xf32>, %arg1: tensor<19x5xf32>) -> tensor<7x19xf32> {
  %0 = relay.nn.dense %arg0, %arg1 : (tensor<7x5xf32>, tensor<19x5xf32>) -> tensor<7x19xf32>
  return %0 : tensor<7x19xf32>
}
func.func @nn.dropout(%arg0: tensor<3x5xf32>) -> tuple<tensor<3x5xf32>, tensor<3x5xf32>> {
  %0 = relay.nn.dropout %arg0 : (tensor<3x5xf32>) -> tuple<tensor<3x5xf32>, tensor<3x5xf32>>
  return %0 : tuple<tensor<3x5xf32>, tensor<3x5xf32>>
}
func.func @nn.gelu(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.nn.gelu %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @nn.global_avg_pool2d(%arg0: tensor<1x3x5x5xf32>) -> tensor<1x3x1x1xf32> {
  %0 = relay.nn.global_avg_pool2d %arg0 : (tensor<1x3x5x5xf32>) -> tensor<1x3x1x1xf32>
  return %0 : tensor<1x3x1x1xf32>
}
func.func @nn.global_max_pool2d(%arg0: tensor<1x3x5x5xf32>) -> tensor<1x3x1x1xf32> {
  %0 = relay.nn.global_max_pool2d %arg0 : (tensor<1x3x5x5xf32>) -> tensor<1x3x1x1xf32>
  return %0 : tensor<1x3x1x1xf32>
}
func.func @nn.group_norm(%arg0: tensor<2x6x5xf32>, %arg1: tensor<6xf32>, %arg2: tensor<6xf32>) -> tensor<2x6x5xf32> {
  %0 = relay.nn.group_norm %arg0, %arg1, %arg2 {num_groups = 2 : i64} : (tensor<2x6x5xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<2x6x5xf32>
  return %0 : tensor<2x6x5xf32>
}
func.func @nn.instance_norm(%arg0: tensor<2x4x4xf32>, %arg1: tensor<4xf32>, %arg2: tensor<4xf32>) -> tensor<2x4x4xf32> {
  %0 = relay.nn.instance_norm %arg0, %arg1, %arg2 : (tensor<2x4x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4x4xf32>
  return %0 : tensor<2x4x4xf32>
}
func.func @nn.l2_normalize(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.nn.l2_normalize %arg0 {axis = [1], eps = 9.9999999999999995E-7 : f64} : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @nn.layer_norm(%arg0: tensor<2x4x4xf32>, %arg1: tensor<4xf32>, %arg2: tensor<4xf32>) -> tensor<2x4x4xf32> {
  %0 = relay.nn.layer_norm %arg0, %arg1, %arg2 : (tensor<2x4x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4x4xf32>
  return %0 : tensor<2x4x4xf32>
}
func.func @nn.leaky_relu(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.nn.leaky_relu %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @nn.log_softmax(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.nn.log_softmax %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @nn.matmul(%arg0: tensor<7x5xf32>, %arg1: tensor<5x19xf32>) -> tensor<7x19xf32> {
  %0 = relay.nn.matmul %arg0, %arg1 : (tensor<7x5xf32>, tensor<5x19xf32>) -> tensor<7x19xf32>
  return %0 : tensor<7x19xf32>
}
func.func @nn.max_pool1d(%arg0: tensor<1x3x5xf32>) -> tensor<1x3x4xf32> {
  %0 = relay.nn.max_pool1d %arg0 {pool_size = [2]} : (tensor<1x3x5xf32>) -> tensor<1x3x4xf32>
  return %0 : tensor<1x3x4xf32>
}
func.func @nn.max_pool2d(%arg0: tensor<1x3x5x5xf32>) -> tensor<1x3x4x4xf32> {
  %0 = relay.nn.max_pool2d %arg0 {pool_size = [2, 2]} : (tensor<1x3x5x5xf32>) -> tensor<1x3x4x4xf32>
  return %0 : tensor<1x3x4x4xf32>
}
func.func @nn.max_pool3d(%arg0: tensor<1x3x5x5x5xf32>) -> tensor<1x3x4x4x4xf32> {
  %0 = relay.nn.max_pool3d %arg0 {pool_size = [2, 2, 2]} : (tensor<1x3x5x5x5xf32>) -> tensor<1x3x4x4x4xf32>
  return %0 : tensor<1x3x4x4x4xf32>
}
func.func @nn.pad(%arg0: tensor<3x5xf32>, %arg1: tensor<f32>) -> tensor<6x7xf32> {
  %0 = relay.nn.pad %arg0, %arg1 {pad_width = [[1, 2], [-1, 3]]} : (tensor<3x5xf32>, tensor<f32>) -> tensor<6x7xf32>
  return %0 : tensor<6x7xf32>
}
func.func @nn.prelu(%arg0: tensor<2x3x5xf32>, %arg1: tensor<3xf32>) -> tensor<2x3x5xf32> {
  %0 = relay.nn.prelu %arg0, %arg1 : (tensor<2x3x5xf32>, tensor<3xf32>) -> tensor<2x3x5xf32>
  return %0 : tensor<2x3x5xf32>
}
func.func @nn.relu(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.nn.relu %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @nn.rms_norm(%arg0: tensor<3x21xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.nn.rms_norm %arg0, %arg1 : (tensor<3x21xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @nn.softmax(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.nn.softmax %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @nn.upsampling(%arg0: tensor<1x3x3x4xf32>) -> tensor<1x3x6x6xf32> {
  %0 = relay.nn.upsampling %arg0 {scale_h = 2.000000e+00 : f64, scale_w = 1.500000e+00 : f64} : (tensor<1x3x3x4xf32>) -> tensor<1x3x6x6xf32>
  return %0 : tensor<1x3x6x6xf32>
}
func.func @not_equal(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xi1> {
  %0 = relay.not_equal %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xi1>
  return %0 : tensor<3x21xi1>
}
func.func @one_hot(%arg0: tensor<5xi32>, %arg1: tensor<f32>, %arg2: tensor<f32>) -> tensor<5x4xf32> {
  %0 = relay.one_hot %arg0, %arg1, %arg2 {depth = 4 : i64} : (tensor<5xi32>, tensor<f32>, tensor<f32>) -> tensor<5x4xf32>
  return %0 : tensor<5x4xf32>
}
func.func @ones() -> tensor<2x3xf32> {
  %0 = relay.ones  {dtype = "float32", shape = [2, 3]} : () -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
func.func @ones_like(%arg0: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = relay.ones_like %arg0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
func.func @power(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.power %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @prod(%arg0: tensor<2x3x21xf32>) -> tensor<2x21xf32> {
  %0 = relay.prod %arg0 {axis = [1]} : (tensor<2x3x21xf32>) -> tensor<2x21xf32>
  return %0 : tensor<2x21xf32>
}
func.func @quantize_linear(%arg0: tensor<3x20xf32>, %arg1: tensor<3x1xf32>, %arg2: tensor<i8>) -> tensor<3x20xi8> {
  %0 = relay.quantize_linear %arg0, %arg1, %arg2 : (tensor<3x20xf32>, tensor<3x1xf32>, tensor<i8>) -> tensor<3x20xi8>
  return %0 : tensor<3x20xi8>
}
func.func @reinterpret(%arg0: tensor<3x21xf32>) -> tensor<3x21xi32> {
  %0 = relay.reinterpret %arg0 {dtype = "int32"} : (tensor<3x21xf32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @repeat(%arg0: tensor<2x3xf32>) -> tensor<2x6xf32> {
  %0 = relay.repeat %arg0 {axis = 1 : i64, repeats = 2 : i64} : (tensor<2x3xf32>) -> tensor<2x6xf32>
  return %0 : tensor<2x6xf32>
}
func.func @reshape(%arg0: tensor<2x3x4xf32>) -> tensor<2x12xf32> {
  %0 = relay.reshape %arg0 {newshape = [0, -1]} : (tensor<2x3x4xf32>) -> tensor<2x12xf32>
  return %0 : tensor<2x12xf32>
}
func.func @reshape_like(%arg0: tensor<2x3x4xf32>, %arg1: tensor<6x4xi32>) -> tensor<6x4xf32> {
  %0 = relay.reshape_like %arg0, %arg1 : (tensor<2x3x4xf32>, tensor<6x4xi32>) -> tensor<6x4xf32>
  return %0 : tensor<6x4xf32>
}
func.func @reverse(%arg0: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = relay.reverse %arg0 {axis = -1 : i64} : (tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}
func.func @right_shift(%arg0: tensor<3x1xi32>, %arg1: tensor<21xi32>) -> tensor<3x21xi32> {
  %0 = relay.right_shift %arg0, %arg1 : (tensor<3x1xi32>, tensor<21xi32>) -> tensor<3x21xi32>
  return %0 : tensor<3x21xi32>
}
func.func @round(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.round %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @round_even(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.round_even %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @rsqrt(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.rsqrt %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @scatter_elements(%arg0: tensor<10x3xf32>, %arg1: tensor<4x3xi64>, %arg2: tensor<4x3xf32>) -> tensor<10x3xf32> {
  %0 = relay.scatter_elements %arg0, %arg1, %arg2 {reduction = "add"} : (tensor<10x3xf32>, tensor<4x3xi64>, tensor<4x3xf32>) -> tensor<10x3xf32>
  return %0 : tensor<10x3xf32>
}
func.func @scatter_nd(%arg0: tensor<10x11x5xf32>, %arg1: tensor<2x7xi64>, %arg2: tensor<7x5xf32>) -> tensor<10x11x5xf32> {
  %0 = relay.scatter_nd %arg0, %arg1, %arg2 : (tensor<10x11x5xf32>, tensor<2x7xi64>, tensor<7x5xf32>) -> tensor<10x11x5xf32>
  return %0 : tensor<10x11x5xf32>
}
func.func @shape_of(%arg0: tensor<2x3x4xf32>) -> tensor<3xi32> {
  %0 = relay.shape_of %arg0 : (tensor<2x3x4xf32>) -> tensor<3xi32>
  return %0 : tensor<3xi32>
}
func.func @sigmoid(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.sigmoid %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @sign(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.sign %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @sin(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.sin %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @sinh(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.sinh %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @split(%arg0: tensor<3x7xf32>) -> tuple<tensor<3x2xf32>, tensor<3x5xf32>> {
  %0 = relay.split %arg0 {axis = 1 : i64, indices_or_sections = [2]} : (tensor<3x7xf32>) -> tuple<tensor<3x2xf32>, tensor<3x5xf32>>
  return %0 : tuple<tensor<3x2xf32>, tensor<3x5xf32>>
}
func.func @sqrt(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.sqrt %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @squeeze(%arg0: tensor<1x3x1xf32>) -> tensor<3x1xf32> {
  %0 = relay.squeeze %arg0 {axis = [0]} : (tensor<1x3x1xf32>) -> tensor<3x1xf32>
  return %0 : tensor<3x1xf32>
}
func.func @stack(%arg0: tuple<tensor<3x5xf32>, tensor<3x5xf32>>) -> tensor<3x2x5xf32> {
  %0 = relay.stack %arg0 {axis = 1 : i64} : (tuple<tensor<3x5xf32>, tensor<3x5xf32>>) -> tensor<3x2x5xf32>
  return %0 : tensor<3x2x5xf32>
}
func.func @strided_slice(%arg0: tensor<4x7xf32>) -> tensor<2x3xf32> {
  %0 = relay.strided_slice %arg0 {begin = [1, -1], end = [3, 0], strides = [1, -2]} : (tensor<4x7xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
func.func @subtract(%arg0: tensor<3x1xf32>, %arg1: tensor<21xf32>) -> tensor<3x21xf32> {
  %0 = relay.subtract %arg0, %arg1 : (tensor<3x1xf32>, tensor<21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @sum(%arg0: tensor<2x3x21xf32>) -> tensor<2x21xf32> {
  %0 = relay.sum %arg0 {axis = [1]} : (tensor<2x3x21xf32>) -> tensor<2x21xf32>
  return %0 : tensor<2x21xf32>
}
func.func @take(%arg0: tensor<7x5xf32>, %arg1: tensor<2x3xi64>) -> tensor<2x3x5xf32> {
  %0 = relay.take %arg0, %arg1 {axis = 0 : i64} : (tensor<7x5xf32>, tensor<2x3xi64>) -> tensor<2x3x5xf32>
  return %0 : tensor<2x3x5xf32>
}
func.func @tan(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.tan %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @tanh(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.tanh %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @tile(%arg0: tensor<2x3xf32>) -> tensor<2x2x9xf32> {
  %0 = relay.tile %arg0 {reps = [2, 1, 3]} : (tensor<2x3xf32>) -> tensor<2x2x9xf32>
  return %0 : tensor<2x2x9xf32>
}
func.func @topk(%arg0: tensor<3x21xf32>) -> tuple<tensor<3x5xf32>, tensor<3x5xi32>> {
  %0 = relay.topk %arg0 {k = 5 : i64} : (tensor<3x21xf32>) -> tuple<tensor<3x5xf32>, tensor<3x5xi32>>
  return %0 : tuple<tensor<3x5xf32>, tensor<3x5xi32>>
}
func.func @transpose(%arg0: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %0 = relay.transpose %arg0 {axes = [2, 0, 1]} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  return %0 : tensor<4x2x3xf32>
}
func.func @trunc(%arg0: tensor<3x21xf32>) -> tensor<3x21xf32> {
  %0 = relay.trunc %arg0 : (tensor<3x21xf32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @tuple(%arg0: tensor<2xf32>, %arg1: tensor<i32>) -> tuple<tensor<2xf32>, tensor<i32>> {
  %0 = relay.tuple %arg0, %arg1 : (tensor<2xf32>, tensor<i32>) -> tuple<tensor<2xf32>, tensor<i32>>
  return %0 : tuple<tensor<2xf32>, tensor<i32>>
}
func.func @tuple_get_item(%arg0: tuple<tensor<2xf32>, tensor<i32>>) -> tensor<i32> {
  %0 = relay.tuple_get_item %arg0 {index = 1 : i64} : (tuple<tensor<2xf32>, tensor<i32>>) -> tensor<i32>
  return %0 : tensor<i32>
}
func.func @variance(%arg0: tensor<3x21xf32>, %arg1: tensor<3x1xf32>) -> tensor<3xf32> {
  %0 = relay.variance %arg0, %arg1 {axis = [1]} : (tensor<3x21xf32>, tensor<3x1xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
func.func @vision.suppress_overlaps(%arg0: tensor<2x9x4xf32>, %arg1: tensor<2x9xi1>, %arg2: tensor<i64>, %arg3: tensor<f32>) -> tensor<2x9xi1> {
  %0 = relay.vision.suppress_overlaps %arg0, %arg1, %arg2, %arg3 : (tensor<2x9x4xf32>, tensor<2x9xi1>, tensor<i64>, tensor<f32>) -> tensor<2x9xi1>
  return %0 : tensor<2x9xi1>
}
func.func @where(%arg0: tensor<3x21xi1>, %arg1: tensor<21xf32>, %arg2: tensor<f32>) -> tensor<3x21xf32> {
  %0 = relay.where %arg0, %arg1, %arg2 : (tensor<3x21xi1>, tensor<21xf32>, tensor<f32>) -> tensor<3x21xf32>
  return %0 : tensor<3x21xf32>
}
func.func @zeros() -> tensor<2x3xf32> {
  %0 = relay.zeros  {dtype = "float32", shape = [2, 3]} : () -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
func.func @zeros_like(%arg0: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = relay.zeros_like %arg0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
