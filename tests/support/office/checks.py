"""Which checks of a family of office files a result breaks, and why."""

from osw_evaluator.vocabulary.metric_call import judge


def broken(family, result, gold):
    scores = {
        name: judge(check.func, *check.sides(result, gold), options=check.options)
        for name, check in family.checks.items()
    }
    return {name: score.reason for name, score in scores.items() if score.value < 1}
