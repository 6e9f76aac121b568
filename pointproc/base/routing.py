"""scikit-learn's metadata routing, by which its searches and pipelines pass on arguments besides X and y."""

from typing import Any, ClassVar, Self

from pointproc.utils.errors import InputError


class Routed:
    """An estimator that asks for the arguments in `_requested`, by method, unless it is told otherwise."""

    _requested: ClassVar[dict[str, tuple[str, ...]]]
    _metadata_request: Any  # `sklearn.clone` copies an attribute of this name

    def get_metadata_routing(self) -> Any:
        """The `MetadataRequest` of this estimator."""
        from sklearn.base import clone
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):
            return clone(self._metadata_request, safe=False)
        request = MetadataRequest(owner=type(self).__name__)
        for method, names in self._requested.items():
            for name in names:
                getattr(request, method).add_request(param=name, alias=True)
        return request

    def _set_request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            if name not in self._requested[method]:
                raise InputError(f"{method} can request {', '.join(self._requested[method])}, but not {name}.")
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request = request
        return self

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Say by which name each argument is routed to `fit`, or False for not at all."""
        return self._set_request("fit", aliases)

    def set_predict_request(self, **aliases: bool | str | None) -> Self:
        """As `set_fit_request`, for `predict`."""
        return self._set_request("predict", aliases)

    def set_predict_proba_request(self, **aliases: bool | str | None) -> Self:
        """As `set_fit_request`, for `predict_proba`."""
        return self._set_request("predict_proba", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """As `set_fit_request`, for `score`."""
        return self._set_request("score", aliases)
