"""Every rule that is a regular expression, against a sample of its own."""

import pytest

from oncebitten.redact.redactor import RULES
from oncebitten.redact.scan import Scan
from tests.redact.samples import assert_kept, assert_removed, fill
from tests.support.fakes import leaks

SAMPLES = {
    "telegram": ["GET https://api.telegram.org/bot1234567890:AA«chars 33»/getMe"],
    "azure-client-secret": ["got abc8Q~«chars 34» back"],
    "mailchimp": ["got «hex»-us14 back"],
    "oncebitten": ["got oncebitten_«hex 60» back"],
    "terraform": ["got «chars 14».atlasv1.«chars 64»"],
    "crypt": ["ann:$2b$12$«chars 53»", "root:$6$«chars 8»$«chars 86»:19000:0"],
    "putty": ["Private-Lines: 2\n«base64 48»\n«base64 12»\nPrivate-MAC: x"],
    "url-password": [
        "postgres://app:«word»@db:5432/shop",
        "redis://:«word»@cache",
        "mysql://app:«word»@«word»/«word»#«word»@db.example.com/shop",
        "amqp://ann@example.com:«word»'«word»@[::1]/",
        '{"url":"https:\\/\\/app:«word»@example.com"}',
    ],
    "url-token": ["https://«hex 40»@example.com/a.git", "https://«hex 40»:x-oauth-basic@host/a"],
    "encoded-url-password": ["next=postgres%3A%2F%2Fapp%3A«word»%40db"],
    "encoded-field": ["body=%7B%22password%22%3A%22«word»%22%7D"],
    "go-dsn": ["dial app:«word»@tcp(db:3306)/shop"],
    "oracle-login": ["sqlplus -s scott/«word»@orcl", "jdbc:oracle:thin:scott/«word»@db:1521"],
    "schemeless-password": ["proxy ann:«password»@proxy.example.com:3128 refused"],
    "webhook": [
        "https://hooks.slack.com/services/T«chars 8»/B«chars 8»/«word»",
        "https://discord.com/api/webhooks/1234/«word»",
    ],
    "key-in-path": ["POST https://example.com/hooks/«hex 40»"],
    "custom-header": ["curl -H 'X-Team: «hex»' example.com"],
    "signtool /p": ["signtool sign /f a.pfx /p «word» a.exe"],
    "snmpwalk -c": ["snmpwalk -v2c -c «word» router"],
    "query": ["https://example.com/callback?code=«hex 20»&state=1"],
    "authorization": [
        'curl -H "Authorization: Token «word»" example.com',
        "{'Proxy-Authorization': 'Basic «base64 10»'}",
        "Authorization: Custom-Scheme «hex»",
    ],
    "bearer": ["sent Bearer «hex» to the server"],
    "basic": ["sent Basic «base64 22» to the server"],
    "digest": ['Digest username="ann", response="«hex»"'],
    "mysql -p": [
        "mysql -uroot -p«word» shop",
        "mysqldump -e 'select 1;' \\\n  -p'«word» «word»'",
        "Command '['mysql', '-u', 'root', '-p«word»']' returned non-zero exit status 1.",
    ],
    "7z -p": ["7z x -p«word» backup.7z"],
    "curl -u": ["curl -u ann:«word» example.com", "curl -sSLu 'ann:«word»' x", "curl -u «hex»: x"],
    "http -a": ["http -a ann:«word» example.com"],
    "lftp -u": ["lftp -u ann,«word» example.com"],
    "smbclient -U": ["smbclient //nas/share -U ann%«word»"],
    "redis-cli -a": ["redis-cli -h cache -a «word» ping", "['redis-cli', '-a', '«word»']"],
    "mongo -p": ["mongosh -u ann -p «word»"],
    "cqlsh -p": ["twine upload -u ann -p «word» dist/*"],
    "docker -p": ["docker login -u ann -p «word» example.com", "az login -u a -p=«word»"],
    "sqlcmd -P": ["sqlcmd -U sa -P '«word»'", "unzip -P «word» a.zip"],
    "ldapsearch -w": ["ldapsearch -D cn=admin -w «word»"],
    "ssh-keygen -N": ["ssh-keygen -t ed25519 -N '«word» «word»'"],
    "openssl -k": ["openssl enc -aes-256-cbc -k «word»"],
    "security -p": ["security unlock-keychain -p «word» build.keychain"],
    "nuget -k": ["dotnet nuget push a.nupkg -k «word»"],
    "sshpass": ["sshpass -p «word» ssh -p 22 host", "sshpass -p'«word»' scp a b"],
    "redis-script": ["echo 'AUTH app «word»' | redis-cli", "redis-cli <<E\nauth «word»\nE"],
    "setting": [
        "aws configure set aws_secret_access_key «word»",
        "npm config set //registry.example.com/:_authToken '«word»'",
        "git config --global github.token «word»",
    ],
    "sql-identified": [
        "CREATE USER 'a'@'%' IDENTIFIED BY '«word»';",
        "ALTER USER a IDENTIFIED BY «word»",
    ],
    "sql-password": ["alter role app with password '«word»';", "SET PASSWORD FOR a = '«word»'"],
    "netrc": [
        "machine example.com login ann password «word»",
        "machine a\n  login b\n  password «word»",
    ],
    "pgpass": ["db.example.com:5432:shop:app:«word»"],
    "directive": ["requirepass «word»", "127.0.0.1:6379> AUTH «word»"],
    "login-call": ["get(url, auth=('ann', '«word»'))", 'smtp.login(user, "«word»")'],
    "secure-string": ["ConvertTo-SecureString '«word»' -AsPlainText"],
}

NEAR_MISSES = [
    "http://localhost:4873/@scope/name",
    "ssh://git@example.com:22/team/repo.git",
    "git@example.com:team/repo.git",
    "npm:left-pad@1.3.0 and node:20@sha256:«hex 64»",
    "mailto:ann@example.com",
    "postgres://app:${DB_PASSWORD}@db/shop and postgres://app:***@db/shop",
    'WWW-Authenticate: Bearer realm="api", error="invalid_token"',
    "Bearer token is missing. Basic authentication is not supported.",
    'curl -H "Authorization: Bearer $TOKEN" -u ann example.com',
    "Authorization: Bearer <token>",
    "Authorization: header missing",
    "mysql -u root -p shop",
    "curl -H 'X-Request-Id: «uuid»' https://example.com/commit/«hex 40»",
    "echo done > keys.log",
    "mysql -P3306 shop && mkdir -pv out",
    "docker run -p 8080:80 -u 1000:1000 nginx",
    "docker login example.com && docker run -p 80:80 nginx",
    "curl example.com | sort -u a:b",
    "ssh-keygen -N '' -f id",
    "git config --global user.name Ann",
    "git config credential.helper store",
    "aws configure set region eu-west-1",
    'echo "$TOKEN" | docker login --password-stdin',
    "echo hello | grep passwd",
    "the user is identified by name",
    "no revision identified by 'release'",
    "login failed: password expired on this machine yesterday",
]


def test_every_rule_has_a_sample():
    assert sorted(rule.name for rule in RULES) == sorted(SAMPLES)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_rule_finds_its_samples_with_no_help_from_the_others(rule):
    for sample in SAMPLES[rule.name]:
        text, secrets = fill(sample)
        scan = Scan(text)
        left = scan.replace(scan.merge(rule.find(scan)))
        assert not any(leaks(secret, left) for secret in secrets), left


@pytest.mark.parametrize("sample", [sample for group in SAMPLES.values() for sample in group])
def test_sample_is_removed(sample):
    assert_removed(sample)


@pytest.mark.parametrize("near_miss", NEAR_MISSES)
def test_near_miss_is_kept(near_miss):
    assert_kept(near_miss)
