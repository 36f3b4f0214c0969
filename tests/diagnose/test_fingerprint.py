import hashlib

from oncebitten.diagnose.fingerprint import fingerprint


def test_it_is_the_sha256_of_class_template_and_extension():
    digest = hashlib.sha256(b"TypeError\nno <N>\n.py").hexdigest()
    assert fingerprint("TypeError", "no <N>", ".py") == f"sha256:{digest}"


def test_a_commit_id_of_digits_groups_with_one_of_letters():
    assert fingerprint("error", "bad object <HASH>") == fingerprint("error", "bad object <N>")
