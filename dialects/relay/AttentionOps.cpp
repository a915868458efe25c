#include "AttentionOps.h"

static Type inferAttention(AttentionOp::Adaptor op, Reject reject) {
  if (failed(checkSameElementType(op.getOperands().take_front(3), reject)))
    return {};
  Shape query = shapeOf(op.getQuery()), key = shapeOf(op.getKey()),
        value = shapeOf(op.getValue());
  if (query.size() != 4 || key.size() != 4 || value.size() != 4 ||
      !areCompatible(key, Shape{query[0], query[1], value[2], query[3]}) ||
      !areCompatible(value, Shape{query[0], query[1], key[2], value[3]}))
    return reject("needs the shapes [b, h, m, d], [b, h, n, d] and "
                  "[b, h, n, e], but has ",
                  show(query), ", ", show(key), " and ", show(value));

  Shape scores = {query[0], query[1], query[2], key[2]};
  for (Value mask : op.getMasks()) {
    if (!typeOf(mask).getElementType().isInteger(1) &&
        failed(checkSameElementType({op.getQuery(), mask}, reject)))
      return {};
    if (!checkBroadcast(shapeOf(mask), scores, reject))
      return {};
  }
  return tensorLike(op.getQuery(), {query[0], query[1], query[2], value[3]});
}

#include "AttentionOps.def"
