from oncebitten.diagnose.steps import diagnose
from tests.support.sessions import read, sh


def fingerprint(step):
    return diagnose(step()).problem.fingerprint


def test_a_read_of_a_missing_file_is_known_by_the_file():
    missing = "File does not exist."
    assert fingerprint(read("a/x.yml", missing)) == fingerprint(read("b/x.yml", missing))
    assert fingerprint(read("a/x.yml", missing)) != fingerprint(read("a/y.yml", missing))


def test_a_404_is_known_by_its_route_but_not_its_ids():
    def of(route):
        return fingerprint(sh(f"gh api repos/o/r/{route}", "gh: Not Found (HTTP 404)", 1))

    assert of("pulls/12/notes") == of("pulls/345/notes") != of("pulls/12/files")
