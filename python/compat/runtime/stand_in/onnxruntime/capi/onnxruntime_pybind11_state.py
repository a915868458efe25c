"""ONNX Runtime's exceptions, as the classes that Baton raises for the same faults."""

from baton import errors

Fail = RuntimeException = errors.BatonError
InvalidArgument = errors.InputError
InvalidGraph = InvalidProtobuf = NoSuchFile = errors.ModelError
NotImplemented = errors.UnsupportedError
EPFail = errors.DeviceError
