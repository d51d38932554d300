"""The methods by name."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from hilad.ensembles.registry import ENSEMBLES
from hilad.errors import SettingsError, choose
from hilad.learners.base import Learner
from hilad.learners.bayes import Bayes
from hilad.learners.online import Online
from hilad.learners.paper import Hilad
from hilad.learners.unsupervised import Unsupervised

Factory = Callable[[], Learner]

METHODS: dict[str, Callable[..., Learner]] = {
    "bayes": Bayes,
    "hilad": Hilad,
    "hilad-uniform": partial(Hilad, start="uniform"),
    "hilad-random": partial(Hilad, start="random"),
    "online": Online,
    "online-loglik": partial(Online, loss="loglik"),
    "unsupervised": Unsupervised,
}
WITH_ENSEMBLE = ("hilad", "hilad-uniform", "hilad-random", "unsupervised")


def method_name(method: str | Factory) -> str:
    if isinstance(method, str):
        return method
    maker = getattr(method, "func", method)  # see through a partial
    return f"{maker.__module__}:{getattr(maker, '__name__', type(maker).__name__)}"


def learner_factory(method: str | Factory, ensemble: str = "iforest") -> Factory:
    """What builds the learner for a name, a `module:Class` path, or a class."""
    choose("ensemble", ensemble, ENSEMBLES)
    factory = _factory(method)
    if ensemble == "iforest":
        return factory
    if method not in WITH_ENSEMBLE:
        raise SettingsError(
            f"method {method_name(method)!r} has its own model; "
            f"use ensemble {ensemble!r} with method 'hilad' or 'unsupervised'"
        )
    return partial(factory, ensemble)


def _factory(method: str | Factory) -> Callable[..., Learner]:
    if isinstance(method, str):
        method = _imported(method) if ":" in method else choose("method", method, METHODS)
    if not callable(method) or (isinstance(method, type) and not issubclass(method, Learner)):
        raise SettingsError(
            f"{method!r} is not a method; give a name or a subclass of hilad.Learner"
        )
    if missing := sorted(getattr(method, "__abstractmethods__", ())):
        raise SettingsError(f"{method_name(method)} must define {' and '.join(missing)}")
    return method


def _imported(path: str) -> Factory:
    module, _, name = path.partition(":")
    try:
        factory: Factory = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise SettingsError(f"cannot load method {path!r}: {error}; give module:Class") from error
    return factory
