"""The security domains that an error touches, for which a security audit is briefed first."""

from __future__ import annotations

import re
from collections.abc import Collection

_BY_TAG = {"api:auth": "auth", "infra:permission": "access"}
_BY_WORDS = {
    "auth": r"unauthori[sz]ed|unauthenticated|authenticat|oauth|jwt|saml|oidc|publickey",
    "access": r"rbac|forbidden|access ?denied|selinux|apparmor|iam\b|cors\b|csrf",
    "tls": r"tls|ssl|x509|certificate|cert_",
    "secrets": r"secrets?\b|credential|api[ _-]?key|private key|keychain|vault\b|gitleaks",
    "signing": r"gpg|cosign|signature verification|checksum mismatch|eintegrity",
    "vulnerability": r"vulnerab|cve-\d|ghsa-|rustsec-|security advisor|injection\b|xss\b",
}
_PATTERNS = {name: re.compile(f"(?<![a-z])(?:{words})") for name, words in _BY_WORDS.items()}


def security_tags(symptom: str, tags: Collection[str]) -> list[str]:
    domains = [domain for tag, domain in _BY_TAG.items() if tag in tags]
    domains += [domain for domain, words in _PATTERNS.items() if words.search(symptom.lower())]
    return [f"security:{domain}" for domain in dict.fromkeys(domains)]
