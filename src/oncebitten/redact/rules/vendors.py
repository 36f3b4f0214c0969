"""Tokens whose prefix or shape names their issuer."""

from __future__ import annotations

from oncebitten.redact.characters import ALPHANUMERIC, BASE64_URL, positions, run_end, split_outside
from oncebitten.redact.randomness import oddness
from oncebitten.redact.scan import SIEVES, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Scan, Span

#: Kind, prefixes, least length after the prefix, and characters beyond letters, digits, - and _.
#: No length is exact: issuers lengthen their tokens, and logs cut them short.
PREFIXED = (
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 12, ""),
    ("gitlab-token", "glpat- gldt- glrt- glcbt- glptt- glft- glffct- glimt- glagent-", 16, "."),
    ("gitlab-token", "gloas- glsoat- GR1348941", 16, ""),
    ("aws-access-key", "AKIA ASIA ABIA ACCA A3T", 16, ""),
    ("aws-token", "ABSK bedrock-api-key- FwoGZXIvYXdz IQoJb3JpZ2lu", 40, "+/="),
    ("google-api-key", "AIza", 30, ""),
    ("google-token", "ya29. 1//0 GOCSPX-", 20, "."),
    ("anthropic-key", "sk-ant-", 16, ""),
    ("openai-key", "sk-proj- sk-svcacct- sk-admin-", 16, ""),
    ("stripe-key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", 10, ""),
    ("webhook-secret", "whsec_", 16, "+/="),
    ("api-key", "sk- sk_ gsk_ xai- pplx- r8_ tvly- pcsk_ nvapi- lsv2_ fw_ key- api_org_", 16, ""),
    ("slack-token", "xoxa- xoxb- xoxc- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- xapp-", 10, ""),
    ("slack-token", "xoxd-", 20, "%+/="),
    ("npm-token", "npm_", 30, ""),
    ("pypi-token", "pypi-", 40, ""),
    ("rubygems-token", "rubygems_", 40, ""),
    ("clojars-token", "CLOJARS_", 40, ""),
    ("docker-token", "dckr_pat_ dckr_oat_", 20, ""),
    ("artifactory-token", "AKCp cmVmd", 40, ""),
    ("huggingface-token", "hf_", 28, ""),
    ("sendgrid-key", "SG.", 40, "."),
    ("brevo-key", "xkeysib- xsmtpsib-", 40, ""),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", 28, ""),
    ("square-token", "sq0atp- sq0csp- EAAA", 22, "+"),
    ("facebook-token", "EAAC EAAM EAAB EAAG", 60, ""),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", 40, ""),
    ("vault-token", "hvs. hvb. hvr.", 20, ""),
    ("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", 30, "."),
    ("onepassword-token", "ops_eyJ A3-", 30, "+/="),
    ("age-key", "AGE-SECRET-KEY-", 40, ""),
    ("alibaba-key", "LTAI", 12, ""),
    ("atlassian-token", "ATATT ATCTT ATBB", 24, "="),
    ("databricks-token", "dapi", 32, ""),
    ("dynatrace-token", "dt0c01.", 40, "."),
    ("fly-token", "fo1_ fm1a_ fm1r_ fm2_", 40, "+/="),
    ("grafana-token", "glc_ glsa_ eyJrIjoi", 30, "+/="),
    ("heroku-key", "HRKU-", 30, ""),
    ("linear-key", "lin_api_ lin_oauth_", 30, ""),
    ("netlify-token", "nfp_", 30, ""),
    ("newrelic-key", "NRAK- NRII- NRJS-", 19, ""),
    ("notion-token", "ntn_ secret_", 40, ""),
    ("openshift-token", "sha256~", 40, ""),
    ("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", 30, "=."),
    ("postman-key", "PMAK-", 40, ""),
    ("pulumi-token", "pul-", 36, ""),
    ("sentry-token", "sntrys_ sntryu_", 40, "+/="),
    ("sonar-token", "squ_ sqp_ sqa_", 36, ""),
    ("sourcegraph-token", "sgp_", 36, ""),
    ("supabase-key", "sbp_ sb_secret_", 20, ""),
    ("tailscale-key", "tskey-", 20, ""),
    ("yandex-key", "AQVN y0_ t1.", 35, ".="),
    ("api-key", "p8e- duffel_test_ duffel_live_ EZAK EZTK FLWSECK fio-u- ico- pnu_ rdme_", 28, ""),
    ("api-key", "shippo_live_ shippo_test_ tk-us- sm_pat_ sm_aat_ sm_sat_ s-s4t2", 16, ""),
    ("api-key", "dnkey- figd_ bkua_ CCIPAT_ CFPAT- AVNS_ API- pat-na1- pat-eu1- v1.0-", 16, ""),
    ("jwt", "eyJ ZXlK", 24, ".="),
)
#: Of the tokens that `_by_shape` knows.
_MIN_SHAPED_CHARS = 31
_prefixed_for = SIEVES.add(PREFIXED, lambda row: row[1].lower().split())

SHAPED = (
    Rule(
        "telegram",
        "telegram-token",
        r"(?<!\d)(\d{6,12}:A[\w-]{30,40})(?![\w-])",
        words=":aa",
    ),
    Rule(
        "azure-client-secret",
        "azure-secret",
        r"(?<![\w~.])([\w~.-]{3}\dQ~[\w~.-]{28,40})",
        words="q~",
    ),
    Rule(
        "mailchimp",
        "mailchimp-key",
        r"\b([0-9a-f]{32}-us\d\d?)\b",
        words="-us1|-us2|-us3|-us4|-us5|-us6|-us7|-us8|-us9",
    ),
    Rule("oncebitten", "oncebitten-token", r"(oncebitten_[0-9a-f]{20,200})", words="oncebitten_"),
    Rule("terraform", "terraform-token", r"\b(\w{14}\.atlasv1\.[\w=-]{20,200})", words=".atlasv1."),
    Rule(
        "crypt",
        "password-hash",
        r"(\$(?:2[abxy]?|1|5|6|y|apr1|argon2id?|argon2d|scrypt|pbkdf2[\w-]{0,10})"
        r"\$[\w./+=,$]{20,300})",
        words="$2a$|$2b$|$2y$|$1$|$5$|$6$|$y$|$apr1$|$argon2|$scrypt$|$pbkdf2",
    ),
)


def find(scan: Scan) -> list[Span]:
    if not scan.long_words:
        return []
    spans, words = [], ""
    for kind, prefixes, min_chars, extra in _prefixed_for(scan.lines):
        # A prefix that ends in ~ lies just outside its word.
        words = words or " ".join(
            scan.text[max(at - 7, 0) : at] + word for at, word in scan.long_words
        )
        for prefix in prefixes.split():
            if prefix in words:
                spans += _with_prefix(scan.text, prefix, kind, min_chars, BASE64_URL + extra)
    for at, word in scan.long_words:
        if len(word) >= _MIN_SHAPED_CHARS:
            spans += _by_shape(at, word)
    return spans


def _with_prefix(text: str, prefix: str, kind: str, min_chars: int, allowed: str) -> list[Span]:
    spans, end = [], 0
    for start in positions(text, prefix):
        if start >= end and _starts_a_word(text, start, prefix):
            end = run_end(text, start + len(prefix), allowed)
            body = text[start + len(prefix) : end].rstrip(".")
            if len(body) >= min_chars and _is_token_body(body, is_distinct=len(prefix) > 3):
                spans.append((start, start + len(prefix) + len(body), kind))
    return spans


def _starts_a_word(text: str, at: int, prefix: str) -> bool:
    before = text[max(at - 3, 0) : at].rjust(3)
    if before[2] == "-" and prefix.lower() in ("key-", "api-"):  # the middle of a name
        return False
    return before[2] not in ALPHANUMERIC or before[1] in "\\-" or before[0] == "%"


def _is_token_body(body: str, *, is_distinct: bool) -> bool:
    """Not `sk-learn-pipeline-demo`, nor `npm_config_global_prefix`."""
    runs = split_outside(body, ALPHANUMERIC)
    longest = max(runs, key=len, default="")
    if len(longest) >= 16 and (is_distinct or not longest.isalpha()):
        return len(set(longest)) > 1
    return oddness(body) >= 0.35 or any(len(run) >= 10 and run.isdigit() for run in runs)


def _by_shape(at: int, word: str) -> list[Span]:
    parts = word.rpartition("=")[2].rstrip(".").split(".")
    token = ".".join(parts)
    if len(token) == 34 and token[:2] in ("SK", "AC") and not token[2:].strip("0123456789abcdef"):
        kind = "twilio-key"
    elif (
        len(parts) == 3
        and token[0] in "MNO"
        and len(parts[0]) >= 23
        and len(parts[1]) == 6
        and oddness(token) >= 0.4
    ):
        kind = "discord-token"
    else:
        return []
    start = at + word.rfind(token)
    return [(start, start + len(token), kind)]
