"""The errors by which pointproc refuses input. Any other exception that comes out of it is a bug of its own."""


class InputError(ValueError):
    """The data, a file or an option cannot be used. The message names the cause."""


class InputTypeError(InputError, TypeError):
    """An argument is of the wrong kind."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message names the extra that brings it."""
