"""Which settings of the dilemma the cognitive models apply to."""

from experiment_protocols.tasks.dilemma.settings import DilemmaSettings


def why_not_fitted(settings: DilemmaSettings) -> str | None:
    if not settings.is_dilemma:
        return "the models need a true Prisoner's Dilemma in every round"
    if not settings.feedback:
        return "the models learn from each round's outcome, which is hidden"
    return None


def why_not_simulated(settings: DilemmaSettings) -> str | None:
    if settings.opponent.is_human:
        return "a model run plays a program, not other people"
    if settings.supergames:
        return "a model run plays one list of games, not supergames"
    return why_not_fitted(settings)
