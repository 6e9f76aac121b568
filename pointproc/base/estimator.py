"""scikit-learn's estimator protocol, without the second that importing scikit-learn takes."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, Self

from pointproc.utils.errors import InputError


class ConvergenceWarning(UserWarning):
    """A fit stopped before it reached an optimum, or the data do not determine one."""


class NotFittedError(InputError, AttributeError):
    """A model was used before `fit`."""


def _read_defaults(cls: type) -> dict[str, object]:
    """The options of a class, with their default values."""
    return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}


_defaults: Callable[[type], dict[str, object]] = cache(_read_defaults)  # a signature takes as long as a small fit


class Estimator:
    """Makes `clone`, `Pipeline` and the searches work for a class whose constructor only stores its options."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options by name; with `deep`, also those of nested estimators, as `outer__inner`."""
        params = {name: getattr(self, name) for name in _defaults(self.__class__)}
        for name, value in list(params.items()):
            if deep and hasattr(value, "get_params"):
                params.update({f"{name}__{key}": inner for key, inner in value.get_params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Change options by name."""
        for key, value in sorted(params.items()):
            name, _, inner = key.partition("__")
            if name not in _defaults(self.__class__):
                raise InputError(f"{type(self).__name__} has no option {name!r}.")
            if inner:
                getattr(self, name).set_params(**{inner: value})
            else:
                setattr(self, name, value)
        return self

    def _check_fitted(self, attribute: str) -> None:
        if attribute not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")

    def __repr__(self) -> str:
        defaults = _defaults(self.__class__)
        options = self.get_params(deep=False).items()
        changed = [f"{name}={value!r}" for name, value in options if repr(value) != repr(defaults[name])]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))
