"""The seam between the linear model and the links: one class decorator, so that no method has to ask for the link.

Under a link, each public method or attribute of `Hawkes` is answered by the member of `Answers` that has its name. If
there is none, or it lacks a keyword that was given, that is refused by name. So nothing that is added to the linear
model can give a linear answer under a link.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from pointproc.base.model import EventModel
from pointproc.hawkes.model.links import LINEAR
from pointproc.hawkes.nonlinear.answers import Answers, Host
from pointproc.hawkes.nonlinear.options import UnsupportedError, is_default

Estimator = TypeVar("Estimator", bound=type)


def with_links(cls: Estimator) -> Estimator:
    """Route the members that the estimator has beyond those of every `EventModel`."""
    owners = [owner for owner in reversed(cls.__mro__) if owner not in EventModel.__mro__]
    members = {name: member for owner in owners for name, member in vars(owner).items()}
    for name, member in members.items():
        if name.startswith("_") and name != "_state":
            continue
        if isinstance(member, property):
            setattr(cls, name, _routed_attribute(name, member))
        elif inspect.isfunction(member):
            setattr(cls, name, _routed_fit(member) if name == "fit" else _routed_method(name, member))
    return cls


def _has_link(model: Host) -> bool:
    """A fitted model is what it was fitted as, whatever options were set since."""
    return model._linked is not None or (model.link != LINEAR and "_found" not in vars(model))


def _answer(model: Host, name: str) -> Any:
    answers = Answers(model)
    if not hasattr(Answers, name):
        raise UnsupportedError(name, answers.link_name)
    return getattr(answers, name)


def _routed_attribute(name: str, linear: property) -> property:
    return property(
        lambda model: _answer(model, name) if _has_link(model) else linear.__get__(model), doc=linear.__doc__
    )


def _routed_method(name: str, linear: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(linear)
    def method(model: Host, /, *given: Any, **keywords: Any) -> Any:
        if not _has_link(model):
            return linear(model, *given, **keywords)
        answer = _answer(model, name)
        return answer(*given, **_understood(keywords, linear, answer, Answers(model).link_name))

    return method


def _routed_fit(linear: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(linear)
    def fit(model: Host, /, *given: Any, **keywords: Any) -> Any:
        if is_default(model.link, LINEAR):
            linear(model, *given, **keywords)
            vars(model).pop("_linked", None)  # of an earlier fit with a link
            return model
        answer = Answers(model).fit
        return answer(*given, **_understood(keywords, linear, answer, model.link))

    return fit


def _understood(
    keywords: dict[str, Any], linear: Callable[..., Any], answer: Callable[..., Any], link: str
) -> dict[str, Any]:
    """The keywords without those that only the linear model has, which must have their defaults."""
    if not keywords:
        return keywords
    of_linear, of_answer = inspect.signature(linear).parameters, inspect.signature(answer).parameters
    foreign = [name for name in keywords if name in of_linear and name not in of_answer]
    for name in foreign:
        if not is_default(keywords[name], of_linear[name].default):
            raise UnsupportedError(f"{name}= in {linear.__name__}", link)
    return {name: value for name, value in keywords.items() if name not in foreign}
