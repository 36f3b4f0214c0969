from oncebitten.lessons.search import Result, Thesaurus, rank


def order(text, *results):
    thesaurus = Thesaurus()
    return rank(results, text, thesaurus.expand(text), thesaurus)


def result(gist, detail="", *, is_global=False):
    return Result(gist, detail, gist + detail, is_global)


def test_project_leads_then_the_gist_then_the_word_itself():
    results = [
        result("timeout", is_global=True),
        result("curl", "timed out"),
        result("curl", "timeout"),
        result("timed out"),
        result("timeout"),
    ]
    assert order("timeout", *results) == [4, 3, 2, 1, 0]


def test_whole_phrase_leads_its_scattered_words():
    assert order("git push", result("git stash push"), result("git push -f")) == [1, 0]


def test_term_that_other_errors_share_leads_one_error_stored_often():
    repeats = [result("deploy: disk full")] * 3
    shared = [result("deploy: timed out"), result("deploy: ETIMEDOUT")]
    assert order("deploy", *repeats, *shared) == [3, 4, 0, 1, 2]


def test_synonym_inside_a_longer_word_is_no_match():
    assert order("out of memory", result("no room"), result("OOM")) == [1]
