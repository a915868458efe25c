"""The errors that Baton raises for bad input. Each has a message that is fit to show a user."""


class BatonError(RuntimeError):
    """The base of them all."""


class ModelError(BatonError):
    """A model or program is missing, damaged or ill-typed."""


class UnsupportedError(BatonError):
    """A program is valid, but uses something that Baton cannot do."""


class CompileError(BatonError):
    """A pass or a tool of the toolchain failed."""


class OptionError(BatonError, ValueError):
    """An option, such as a target or a thread count, has a wrong value."""


class ArtifactError(BatonError):
    """A compiled model is missing or damaged, or cannot run on this machine."""


class InputError(BatonError, ValueError):
    """The inputs of a run do not fit the model."""


class BackendError(BatonError):
    """A back end for offloading is missing, or has failed."""


class DeviceError(BatonError):
    """A GPU or its driver is missing, too old or out of memory, or has failed."""


class OutputError(BatonError):
    """A file cannot be written."""


TVMError = BatonError
