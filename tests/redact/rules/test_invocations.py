import pytest

from oncebitten.redact import DEFAULT
from oncebitten.redact.secret_programs import PROGRAMS
from tests.redact.samples import assert_kept, assert_removed, fill
from tests.redact.test_redactor import shape
from tests.support.fakes import leaks

FEEDS = [
    "echo «word» | {}",
    "echo -n '«password» «password»'|{}",
    "printf «hex» | {}",
    "printf '%s\\n' \"«word»\" «word» | {}",
    "printf '«word»\\n«word»\\n' | {}",
    "/bin/echo -e $'«word»\\n' | {}",
    "yes «word» | {}",
    "'«word»' | {}",
    "{} <<< «word»",
    "{} <<'EOF'\n«word»\n«word»\nEOF",
    "cat <<EOF | {}\n«word»\nEOF",
    "cat <<-EOF |\n\t«word»\n\tEOF\n{}",
    "{} < <(echo «word»)",
    "jq -n --arg v «word» '{{a: $v}}' | {}",
    "jq -n '{{a: \"«word»\"}}' | {}",
    'python3 -c \'print("«word»", end="")\' | {}',
    "node -e \"console.log('«word»')\" | {}",
    "python - <<EOF | {}\nprint('«word»')\nEOF",
    "(echo «word»; echo «word») | {}",
    "{{ echo «word»; sleep 1; echo «word»; }} | {}",
    "echo «word» > /tmp/v && {} < /tmp/v",
    "cat > v.txt <<EOF\n«word»\nEOF\ncat ./v.txt | {}",
    "echo «word» | tee v >/dev/null; base64 v > w; {} < w",
    'v=$(echo «word» | tr -d x); echo "$v" | {}',
    'v=«word»; echo "$v" | {}',
    "export NAME=«word» && {} <<< $NAME",
    'put() {{ echo "$2" | {}; }}; put billing «word»',
    "echo «word» | tee >({}) >/dev/null",
    "read -r v <<< «word»; echo $v | {}",
    "echo «word» | base64 | tr -d '\\n' | tee /tmp/copy | {}",
    "echo «word» \\\n  | {} 2>&1 | tail -3",
    "cd app && echo «word» |\n  env A=$B timeout 60 {}",
    "echo «word» | ssh -p 22 host {}",
    "echo «word» | ssh host '{}'",
    'ssh host "echo \\"«word»\\" | {}"',
    "ssh host <<EOF\necho «word» | {}\nEOF",
    "echo «word» | docker exec -i box {}",
    "echo «word» | kubectl -n a exec -i pod -- sh -c 'cd /app && {}'",
    "echo «word» | (cd app && {})",
    'for e in a b; do echo "«word»" | {}; done',
    "for v in «word» «word»; do echo $v | {}; done",
    'echo "`printf «word»`" | {}',
    'out=$(echo "$(printf «word»)" | {})',
]
READERS = [
    "gcloud --project shop secrets versions add billing --data-file=-",
    "npx -y wrangler@latest secret bulk",
    "docker login -u ann --password-stdin",
    "sudo -u root -kS true",
    "./acme credentials store billing",
]
#: Each with what has to stay of it.
COMMANDS = {
    "vault kv put secret/db value=«hex» other='«password» «password»'": "secret/db value=",
    "vault -address https://v kv patch secret/db \\\n  a=«word» b=@b.json c=-": "b=@b.json c=-",
    "vault write auth/userpass/users/ann pw2=«word» policies=admins ttl=1h": "admins ttl=1h",
    "docker exec vault vault kv put secret/db a=«word»": "vault vault kv put secret/db a=",
    "vault login «word»": "vault login",
    "vault operator unseal «base64»": "unseal",
    "redis-cli AUTH «word»": "AUTH",
    "redis-cli -h cache -p 6380 --tls auth app «word»": "cache -p 6380 --tls auth app",
    "kubectl exec redis-0 -- redis-cli HELLO 3 AUTH app «word»": "AUTH app",
    "redis-cli ACL SETUSER app on '>«word»' +@all": "+@all",
    "printf 'AUTH «word»\\r\\nPING\\r\\n' | nc cache 6379": "PING",
    "redis-cli <<EOF\nauth app «word»\nping\nEOF": "ping",
    "kubectl -n a create secret generic db --from-literal=a=«word» --from-literal b='«word»'": "db",
    'kubectl create secret generic db --from-literal="a=«word»" --dry-run=client': "=client",
    "kubectl create secret generic db --from-file=a=<(echo -n «word»)": "--from-file=a=",
    'kubectl patch secret db -p \'{"stringData":{"a":"«word»"}}\'': '{"stringData":{"a":',
    'echo \'{"ONE": "«word»", "two": "«hex»"}\' | wrangler secret bulk': '"two":',
    'echo "{\\"ONE\\":\\"«word»\\"}" > s.json && wrangler secret bulk s.json': "bulk s.json",
    'fly secrets import <<EOF\none=«word»\nTWO="«word»"\nEOF': "one=",
    "fly secrets set -a shop one=«word»": "-a shop one=",
    "printf «word» > v; gcloud secrets create billing --data-file=v": "billing --data-file=v",
    "gh secret set DEPLOY -R a/b --body «word»": "DEPLOY -R a/b",
    "echo red=«word» | gh secret set DEPLOY": "echo [REDACTED:secret] | gh secret set DEPLOY",
    "gh secret set DEPLOY -b«word»": "DEPLOY",
    'gh secret set DEPLOY --body "$(echo «word» | base64)"': "| base64",
    "glab variable set DEPLOY «word» --masked": "DEPLOY",
    "aws --region r ssm put-parameter --name /a --value «word»": "--name /a",
    'aws secretsmanager put-secret-value --secret-id a --secret-string \'{"b":"«word»"}\'': "id a",
    "az keyvault secret set --vault-name v -n db --value=«word»": "v -n db",
    "pulumi config set dbMain «word» --secret": "dbMain",
    "dotnet user-secrets set Db:Main «word» --project src/App": "Db:Main",
    "netlify env:set STRIPE «word» --context production": "--context production",
    "echo «word» | vercel env add STRIPE production": "STRIPE production",
    "heroku config:set stripe=«word» -a shop": "-a shop",
    "doppler secrets set STRIPE «word»": "STRIPE",
    "chamber write shop stripe «word»": "shop stripe",
    "ansible-vault encrypt_string '«word»' --name db_main": "--name db_main",
    "op item create --title Shop 'main[concealed]=«word»'": "--title Shop",
    "bw unlock «word»": "unlock",
    "echo «word» | pass insert -e shop/db": "shop/db",
    "echo ann:«word» | sudo chpasswd": "ann:",
    "echo «word» | passwd --stdin ann": "--stdin ann",
    "echo «word» | gpg --batch --passphrase-fd 0 -d a.gpg": "a.gpg",
    "echo «word» | openssl rsa -passin stdin": "rsa",
    "echo «word» | gh auth login --with-token": "--with-token",
    "printf 'host=a.com\\npassword=«word»\\n' | git credential approve": "host=a.com",
    "htpasswd -bc users ann «word»": "users ann",
    "htpasswd -nbB ann «word»": "ann",
    "openssl passwd -6 «word»": "-6",
    "mysqladmin -u root password «word»": "-u root",
    "rabbitmqctl add_user ann «word»": "ann",
    "cargo login «word»": "login",
    "net user ann «word» /add": "/add",
    "nmcli dev wifi connect Home password «word»": "Home",
    "mc alias set local http://minio:9000 ann «word»": "minio:9000 ann",
    "poetry config http-basic.corp ann «word»": "corp ann",
    'curl -d \'{"data":{"a":"«word»"}}\' https://v/v1/secret/data/db': "/v1/secret/data/db",
    "echo -n 'ann:«word»' | base64": "ann:",
    "echo -n «password» | base64 -w0": "-w0",
    'echo "«hex»" > ~/.vault-token': "~/.vault-token",
    "echo «word» | sudo tee /run/secrets/db": "/run/secrets/db",
    "restic --password-file <(echo «word») snapshots": "snapshots",
    "echo «word» > p; ansible-playbook a.yml --vault-password-file p": "a.yml",
    "acme secret set db-main «word»": "db-main",
    "acme --region eu secrets:put db --value «word»": "eu secrets:put db",
    "acme token set «hex»": "token set",
    "acme user set-password ann «word»": "ann",
    "python manage.py changepassword ann «password»": "ann",
    "./bin/store-secret.sh db «word»": "store-secret.sh db",
    "acme login ann «password»": "ann",
}
NEAR_MISSES = [
    "gcloud secrets versions add billing --data-file=- --project shop < key.json",
    'printf "%s" "$value2" | gcloud secrets versions add billing-v2 --data-file=-',
    "openssl rand -hex 32 | gh secret set SESSION_2 --env production",
    "python -c 'import os; print(os.environ[\"A\"])' | gh secret set A",
    "node -e \"console.log(require('crypto').randomBytes(9).toString('hex'))\" | gh secret set A",
    "jq -r .stripe keys.json | wrangler secret put STRIPE",
    "echo y | wrangler secret delete STRIPE",
    "echo starting && gh secret set A < a.txt && echo finished",
    "echo starting > log; gh secret set A < a.txt",
    "echo hello | restic --password-file p backup --stdin",
    "docker exec -i secrets psql <<EOF\nselect 1;\nEOF",
    "gh secret list | grep DEPLOY",
    "vault kv get -field=value secret/db",
    "vault kv put secret/db @data.json",
    "vault login -method=oidc role=reader",
    "kubectl create secret tls web --cert=web.crt --key=web.key",
    "kubectl create configmap a --from-literal=colour=green",
    "docker secret create db ./db.txt",
    "redis-cli GET auth",
    "echo hello | sudo tee /etc/motd",
    "echo hello | sudo pacman -S vim",
    "echo hello | grep password",
    "echo hello world | base64",
    "echo 'some sample words' | ./count-tokens",
    "echo 'select 1' | docker exec -i auth psql",
    "apt-get install mkpasswd whois",
    "cat > src/token.py <<EOF\nprint('hello')\nEOF",
    "git commit -m 'Add secret set command' -m details",
    "acme token create ci-bot --role deployer --ttl 24h",
    "acme secret set db-main-2 ./value.txt",
    "acme login registry.example.com",
]
MESSAGES = [
    "redis-cli AUTH failed: WRONGPASS invalid username-password pair",
    "Run vault login before you deploy",
    "Usage: dotnet user-secrets set [name] [value] [options]",
    "failed to create secret name=billing namespace=shop",
    "cargo login stores credentials somewhere",
]


def assert_gone(sample):
    """From the command, which keeps its shape, and from an output that repeats it."""
    command, secrets = fill(sample)
    safe = DEFAULT.call(command, "".join(f"refused {secret} twice\n" for secret in secrets))
    assert not any(leaks(secret, "\n".join(safe)) for secret in secrets), safe
    assert shape(safe[0]) == shape(command)
    assert DEFAULT.call(*safe) == safe
    return safe[0]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("feed", FEEDS)
def test_value_goes_whatever_feeds_the_program(feed, reader):
    assert reader in assert_gone(feed.format(reader))


@pytest.mark.parametrize("command", COMMANDS)
def test_value_goes_and_names_stay(command):
    assert COMMANDS[command] in assert_gone(command)


@pytest.mark.parametrize("row", [row for row in PROGRAMS if row[2]], ids=lambda row: row[0])
def test_every_known_program_is_fed_secrets(row):
    for program in row[0].split("|"):
        for subcommand in row[1].split("|"):
            assert_gone(f"echo «password» | {program} {subcommand.replace('*', 'a')}")


@pytest.mark.parametrize(
    "sample",
    [
        "+ vault kv put secret/db value=«word»",
        "#7 [3/5] RUN echo 'root:«word»' | chpasswd",
        'process "/bin/sh -c echo root:«word» | chpasswd" did not complete',
        "Command '['vault', 'kv', 'put', 'a/b', 'c=«word»']' returned non-zero exit status 2.",
        "Don't run `echo «word» | gh secret set A` here",
        "Command failed: redis-cli AUTH «password»",
        "gh auth login --with-token <<EOF\n«word»\nEOF",
        "rabbitmqctl add_user ann «word»",
        "acme secret set db «password»",
    ],
)
def test_command_that_a_text_quotes_loses_its_value(sample):
    text, secrets = fill(sample)
    assert not leaks(secrets[0], DEFAULT.text(text))
    assert not leaks(secrets[0], DEFAULT.text(f"It's running\n{text}\nError: it can't connect"))


def test_user_name_in_a_secret_is_not_hunted():
    command = "kubectl create secret generic shop --from-literal=user=shop"
    assert DEFAULT.call(command, "shop exists") == (
        command[:-4] + "[REDACTED:value]",
        "shop exists",
    )


def test_value_goes_from_a_text_and_a_command_alike():
    assert_removed("printf '%s' '«word» «word»' | gh auth login --with-token")


@pytest.mark.parametrize("near_miss", NEAR_MISSES)
def test_command_without_a_value_is_kept(near_miss):
    assert DEFAULT.command(near_miss) == near_miss
    assert_kept(near_miss)


@pytest.mark.parametrize("message", MESSAGES)
def test_message_about_such_a_program_is_kept(message):
    assert_kept(message)


def test_a_password_that_starts_with_a_dash_is_no_flag():
    password = "-Q" + "7x" * 5
    assert password not in DEFAULT.command(f"redis-cli --no-raw AUTH {password}")
