"""The manual's examples of config files load. The guides' commands are in test_guides.py."""

from tests.support.manual import PAGES, blocks


def test_the_config_examples_load(oncebitten, home):
    examples = [one for page in PAGES for one in blocks(page, "toml")]
    examples = [one for one in examples if not one.startswith("# .oncebitten/lessons/")]
    assert examples
    (home / ".oncebitten").mkdir()
    for example in examples:
        (home / ".oncebitten/config.toml").write_text(example)
        assert oncebitten("redact", stdin="text").output.strip() == "text"
