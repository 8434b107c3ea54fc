"""One column in plain words: what became of it, and what it does to the target."""

from outshine.report.labels import joined, number_text
from outshine.results.columns import (
    ACCOUNTED_FOR,
    DRIVER,
    IS_CONSTANT,
    LISTED,
    NOT_SELECTED,
    SELECTED,
    STAND_IN,
    fates,
    leads_behind,
    listed_names,
)
from outshine.results.effects import Effect
from outshine.results.selection import COVARIATE, FORCED, SET_ASIDE, TENTATIVE, UNPROVEN
from outshine.results.study import Study

FATES = {
    DRIVER: "Tells what no other column does, and is the likeliest of any look-alikes.",
    STAND_IN: "So like a driver that the data cannot say which of them it is.",
    LISTED: "On the short list: one of the few columns that a model needs.",
    ACCOUNTED_FOR: "Related to the target, but mostly as an echo of some drivers.",
    SELECTED: "Kept by the method. Drivers and the short list are mostly among these.",
    UNPROVEN: "Kept outside the error rate, as the test cannot vouch for it.",
    FORCED: "Kept on request, outside the error rate.",
    COVARIATE: "Adjusted for: it is in every model, and is not tested.",
    TENTATIVE: "The method could not decide.",
    NOT_SELECTED: "Not shown to matter, which is no proof that it does not.",
    IS_CONSTANT: "Has the same value in every row.",
    SET_ASIDE: "Never a candidate: an identifier, a leak, or left out on request.",
}


def explanations(study: Study) -> dict[str, str]:
    """Why each column has its fate. Where the drivers add nothing, it is the method's reason."""
    selection, leads, listed = study.selection, leads_behind(study), set(listed_names(study))
    said = dict(zip(selection.names, selection.reasons, strict=True))
    for name, fate in fates(study).items():
        behind = joined(leads.get(name, ()), 4)
        if fate == DRIVER:
            said[name] = "Tells what no other column does."
        elif fate == STAND_IN:
            said[name] = f"So like {behind} that it may be the driver in its place."
        elif fate == ACCOUNTED_FOR:
            said[name] = f"Related to the target, but accounted for by {behind}."
        elif fate == LISTED and selection.drivers:
            said[name] = "Not shown to be a driver, but chosen to help predict."
        elif fate == SELECTED and selection.drivers:
            said[name] = "Related to the target, but not shown to be a driver."
        elif fate == NOT_SELECTED and selection.guarantee.kind != "heuristic":
            said[name] = f"Not shown to matter. {said[name]}"
        elif fate == IS_CONSTANT:
            said[name] = FATES[fate]
        if name in listed:
            said[name] += " It is on the short list."
    return said | dict(study.set_aside)


def effect_text(study: Study, effect: Effect) -> str:
    """The effect's size, in the target's units, in chances or as a hazard ratio."""
    if not effect.fitted:
        return ""
    text = _hazard_ratio(effect) or _contrast(study, effect)
    if not effect.others_fixed:
        text += " (on its own, as others determine it)"
    elif {effect.direction, effect.direction_alone} == {"up", "down"}:
        text += f" (on its own it points {effect.direction_alone})"
    if effect.at_gaps is not None and effect.contrast:
        lowest, highest = min(effect.fitted), max(effect.fitted)
        if max(lowest - effect.at_gaps, effect.at_gaps - highest) > highest - lowest:
            text += f"; {_amount(study, effect.at_gaps)} where it is missing"
    return text


def _hazard_ratio(effect: Effect) -> str:
    if (hazard := effect.hazard_ratio) is None:
        return ""
    spread = f" ({' to '.join(map(_ratio, hazard.interval))})" if hazard.interval else ""
    return f"hazard ratio {_ratio(hazard.ratio)}{spread} {hazard.step}"


def _ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if 0.1 <= ratio < 100 else number_text(ratio, 2)


def _contrast(study: Study, effect: Effect) -> str:
    if (contrast := effect.contrast) is None or contrast.start == contrast.end:
        return "no size can be given"
    start, end, change = contrast.start, contrast.end, contrast.after - contrast.before
    before, after = _amount(study, contrast.before), _amount(study, contrast.after)
    if effect.kind == "category":
        size = f"{number_text(change)} higher for {end} than for {start}"
        return f"{after} for {end}, {before} for {start}" if study.classes else size
    if study.classes:
        return f"{before} at {start}, {after} at {end}"
    return f"{'+' * (change > 0)}{number_text(change)} as it goes from {start} to {end}"


def _amount(study: Study, value: float) -> str:
    if not study.classes:
        return number_text(value)
    return f"{value:.0%}" if 0.02 <= value <= 0.98 else f"{value:.1%}"
