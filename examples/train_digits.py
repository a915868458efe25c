"""Trains a small CNN on scikit-learn's digits. One compiled model does a whole step of SGD."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import baton
from baton import relay

BATCH, EPOCHS, LEARNING_RATE = 64, 20, 0.2
SHAPES = {
    "conv1": (16, 1, 3, 3),
    "bias1": (16,),
    "conv2": (32, 16, 3, 3),
    "bias2": (32,),
    "dense": (10, 128),
    "bias3": (10,),
}


def network(images, weights):
    """The logits of images of 8 by 8 pixels."""
    *convolutions, dense, bias = weights
    x = images
    for kernel, shift in zip(convolutions[::2], convolutions[1::2], strict=True):
        x = relay.nn.relu(relay.nn.bias_add(relay.nn.conv2d(x, kernel, padding=1), shift))
        x = relay.nn.max_pool2d(x, pool_size=2, strides=2)
    return relay.nn.bias_add(relay.nn.dense(relay.nn.batch_flatten(x), dense), bias)


def variables(shapes):
    return [relay.var(name, shape=shape) for name, shape in shapes.items()]


def training_step(model, data_shape, shapes, rate):
    """A module that maps `images`, `labels` and the weights to the loss and the new weights."""
    inputs = {"images": data_shape, "labels": (data_shape[0], 10), **shapes}
    images, labels, *weights = params = variables(inputs)
    loss = relay.nn.cross_entropy_with_logits(relay.nn.log_softmax(model(images, weights)), labels)
    backward = relay.transform.gradient(relay.Function(params, loss), mode="first_order")

    _, _, *weights = params = variables(inputs)
    value, gradients = relay.TupleWrapper(backward(*params), 2)
    _, _, *slopes = relay.TupleWrapper(gradients, len(params))
    updated = [w - relay.const(rate) * slope for w, slope in zip(weights, slopes, strict=True)]
    return baton.IRModule.from_expr(relay.Function(params, relay.Tuple([value, *updated])))


def initial_weights(shapes, random):
    def draw(shape):
        spread = np.sqrt(2 / np.prod(shape[1:])) if len(shape) > 1 else 0
        return random.normal(0, spread, shape).astype("float32")

    return {name: draw(shape) for name, shape in shapes.items()}


def main():
    digits, random = load_digits(), np.random.default_rng(0)
    pixels = (digits.images[:, None] / 16).astype("float32")
    x, x_test, y, y_test = train_test_split(pixels, digits.target, random_state=0)
    labels = np.eye(10, dtype="float32")[y]

    step = baton.compile(training_step(network, (BATCH, 1, 8, 8), SHAPES, LEARNING_RATE))
    weights = initial_weights(SHAPES, random)
    for epoch in range(1, EPOCHS + 1):
        order = random.permutation(len(x))[: len(x) // BATCH * BATCH]
        for batch in order.reshape(-1, BATCH):
            inputs = {"images": x[batch], "labels": labels[batch], **weights}
            loss, *updated = step.run(inputs).values()
            weights = dict(zip(SHAPES, updated, strict=True))
        print(f"epoch {epoch:2}: loss {loss:.4f}")

    logits = network(relay.var("images", shape=x_test.shape), map(relay.const, weights.values()))
    [scores] = baton.compile(baton.IRModule.from_expr(logits)).run({"images": x_test}).values()
    print(f"accuracy on {len(x_test)} unseen digits: {np.mean(scores.argmax(1) == y_test):.1%}")


if __name__ == "__main__":
    main()
