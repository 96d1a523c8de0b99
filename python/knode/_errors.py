"""The exceptions and the warning that knode raises."""


class Error(Exception):
    """The base of all errors that knode raises."""


class InputError(Error, ValueError):
    """The request is wrong, as with a shape that does not fit or an unknown name."""


class ComputeError(Error, RuntimeError):
    """The request was sound but the computation failed, as with the logarithm of -1."""


class ResultWarning(UserWarning):
    """A result was computed as asked, but may mislead."""
