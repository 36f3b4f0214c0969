from oncebitten.ingest.reports.drafts import BulkRedactor
from oncebitten.redact import Redactor
from tests.redact.samples import AFTER, BEFORE, fill
from tests.redact.test_scan import NEAR_MISSES, SAMPLES
from tests.support.fakes import Fakes


def test_it_finds_just_what_the_hook_finds():
    rules = [r"ACME-\d+"], ["REGION"]
    plain, bulk = Redactor(*rules), BulkRedactor(*rules)
    samples = [one for group in SAMPLES.values() for one in group]
    for sample in [*samples, *NEAR_MISSES, "REGION=eu ZONE=b ACME-12 é"] * 2:
        text, _ = fill(sample)
        for given in (text, BEFORE + text + AFTER):
            assert bulk.text(given) == plain.text(given)
            assert bulk.call(given, given) == plain.call(given, given)


def test_a_text_that_was_innocent_alone_still_loses_anothers_secret():
    bulk, secret = BulkRedactor(), Fakes().word()
    output = f"no such user: {secret}"
    assert bulk.call("login", output)[1] == output
    assert secret not in bulk.call(f"login --password {secret}", output)[1]
