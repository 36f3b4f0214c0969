from types import SimpleNamespace

from oncebitten.browse.phrases import why_no_fix
from oncebitten.config.schema import KEYS
from oncebitten.lessons.findings import DAILY_COST, HOURLY_COST, KINDS, SESSION_COST


def test_a_cost_finding_names_its_default_limit_and_the_setting():
    for kind, said in ((SESSION_COST, "$5.00"), (HOURLY_COST, "$10.00"), (DAILY_COST, "$100.00")):
        pattern = SimpleNamespace(category="cost:burn", weak=True, symptom=KINDS[kind].symptom)
        reason = why_no_fix(pattern)
        assert said in reason
        assert reason.split("`")[1] in KEYS
