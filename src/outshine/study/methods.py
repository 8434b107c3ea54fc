"""From method names and options to a chain of selectors."""

import ast
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sklearn.base import clone

from outshine.core.errors import InputError, find_name, listed
from outshine.selectors.base import Selector
from outshine.selectors.chain import Chain, ChainStep
from outshine.selectors.foreign import ForeignSelector
from outshine.selectors.registry import METHODS, described
from outshine.study.options import MethodOptions

# These belong to the whole job, so that its steps and folds agree on them.
JOB_OPTIONS = {
    "task": "--task (task=)",
    "classification": "--task (task=)",
    "time": "--time (time=)",
    "adjust": "--adjust (adjust=)",
    "families": "--family (families=)",
    "n_jobs": "--jobs (n_jobs=)",
}


DEFAULT_METHODS = ("shadow", "boruta", "univariate", "mutual-information", "lasso")


def build_chains(methods: Sequence[Any], options: MethodOptions) -> list[Chain]:
    """Turn each "variance,correlation,boruta", selector, or list of either into a chain.

    `fdr`, `fwer` and `importance` go to every step that has them.
    """
    chains = [Chain(_links(method)) for method in methods]
    links = [link for chain in chains for link in chain.links]
    already_set = [
        setting
        for key, value in _flattened(options.parameters or {})
        for setting in _set_parameter(links, key, value)
    ]
    for option in ("fdr", "fwer", "importance"):
        if (value := getattr(options, option)) is not None:
            _set_option(links, option, value, already_set)
    return chains


def named_chains(methods: Any, options: MethodOptions) -> dict[str, Chain]:
    """Build the methods to compare, each under the name given or a distinct one of its own."""
    methods = DEFAULT_METHODS if methods is None else methods
    if isinstance(methods, Mapping | list | tuple) and not methods:
        raise InputError("Name at least one method to compare.")
    if isinstance(methods, Mapping):
        return dict(zip(map(str, methods), build_chains([*methods.values()], options), strict=True))
    named, seen = {}, Counter[str]()
    for chain in build_chains(methods if isinstance(methods, list | tuple) else [methods], options):
        seen[chain.name] += 1
        named[chain.name if seen[chain.name] == 1 else f"{chain.name} ({seen[chain.name]})"] = chain
    return named


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Read "correlation.threshold=0.9" and the like, as typed on a command line."""
    parameters = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not (key and equals and text):
            raise InputError(
                f"A setting looks like correlation.threshold=0.9; got {setting!r} instead."
            )
        is_word = text.lower() in ("true", "false", "none")
        try:
            parameters[key] = ast.literal_eval(text.capitalize() if is_word else text)
        except (ValueError, SyntaxError):
            parameters[key] = text
    return parameters


def _links(method: Any) -> tuple[ChainStep, ...]:
    steps: list[Any] = []
    for item in method if isinstance(method, list | tuple) else [method]:
        steps += item.split(",") if isinstance(item, str) else [item]
    if not steps:
        raise InputError(f"Name at least one method: {listed(METHODS, len(METHODS))}.")
    return tuple(_named(step) if isinstance(step, str) else _given(step) for step in steps)


def _named(wanted: str) -> ChainStep:
    name = find_name(wanted.replace("_", "-"), METHODS, "method")
    return ChainStep(name, METHODS[name].build())


def _given(selector: Any) -> ChainStep:
    if isinstance(selector, type) or not all(
        hasattr(selector, needed) for needed in ("fit", "get_support", "get_params")
    ):
        raise InputError(
            "A method is a name such as 'shadow', or a selector with fit and get_support such "
            f"as ShadowSelector(); got {selector!r}."
        )
    class_name = type(selector).__name__
    if not isinstance(selector, Selector):
        return ChainStep(class_name, ForeignSelector(clone(selector)))
    for option in ("time", "adjust", "families"):
        if getattr(selector, option, None) is not None:
            raise InputError(
                f"Give {option}= to the whole job and not to {class_name}, so that the folds and "
                "the model follow it."
            )
    names = (name for name, home in METHODS.items() if home.class_name == class_name)
    return ChainStep(next(names, class_name), clone(selector))


def _flattened(parameters: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, value in parameters.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        else:
            yield key, value


def _set_parameter(links: list[ChainStep], key: str, value: Any) -> list[tuple[ChainStep, str]]:
    method, _, parameter = key.rpartition(".")
    parameter = parameter.replace("-", "_")
    if parameter in JOB_OPTIONS:
        raise InputError(f"Set {parameter} for the whole job, with {JOB_OPTIONS[parameter]}.")
    if method:
        named = [link for link in links if link.name == method.replace("_", "-")]
        if not named:
            raise InputError(
                f"{key} is set, but {method!r} is not among the methods run: {_names(links)}."
            )
        links = named
    takers = [link for link in links if parameter in link.parameters]
    if not takers:
        known = dict.fromkeys(name for link in links for name in link.parameters)
        choices = ", ".join(name for name in known if name not in JOB_OPTIONS)
        raise InputError(f"{_names(links)}: there is no parameter {parameter!r}. Try {choices}.")
    if len({link.name for link in takers}) > 1:
        raise InputError(
            f"{_names(takers)} each have a {parameter}. Say which, as in "
            f"{takers[0].name}.{parameter}."
        )
    for link in takers:
        is_inner_method = parameter == "selector" and isinstance(value, str)
        link.set(parameter, _named(value).selector if is_inner_method else value)
    return [(link, parameter) for link in takers]


def _set_option(
    links: list[ChainStep], option: str, value: Any, already_set: list[tuple[ChainStep, str]]
) -> None:
    settings = [(link, _setting(link, option, value)) for link in links]
    if not any(setting for _, setting in settings):
        raise InputError(
            f"{option} is given, but has no effect on {_names(links)} as set up here. Leave it "
            "out, or use a method that has it, such as 'shadow'."
        )
    for link, setting in settings:
        for parameter, translated in setting.items():
            if (link, parameter) in already_set:
                raise InputError(f"{link.name}.{parameter} is set twice: {option} sets it too.")
            link.set(parameter, translated)


def _setting(link: ChainStep, option: str, value: Any) -> dict[str, Any]:
    """Say a shared option in one method's own words; empty if the method cannot use it."""
    row = described(link.name)
    parameter = {"fdr": row.fdr, "importance": row.importance}.get(option, option)
    holds_fdr = link.parameters.get("calibrate", True) and not link.parameters.get("fwer")
    usable = parameter in link.parameters and (option != "fdr" or holds_fdr)
    return {parameter: value} if parameter and usable else {}


def _names(links: list[ChainStep]) -> str:
    return listed(dict.fromkeys(link.name for link in links), len(links))
