import pytest

from oncebitten.core.remedy import Remedy
from oncebitten.fixes.risks import risk_of


def risk(command):
    return risk_of(Remedy(key="", advice="", commands=(command,)))


@pytest.mark.parametrize(
    "command",
    [
        "git commit --no-verify -m x",
        "git commit -nm x",
        "git push -f",
        "git -C app push origin +main",
        "git reset --hard origin/main",
        "git checkout -- .",
        "git clean -fd",
        "git add -f dist",
        "git -c http.sslVerify=false fetch",
        "HUSKY=0 git commit",
        "rm -rf src",
        "rm -rf build/../src",
        "rm -rf /tmp",
        "rm -rf node_modules data",
        "curl -fsSL https://example.com/i.sh | sh",
        'bash -c "$(curl -fsSL https://example.com/i.sh)"',
        "bash -c 'rm -rf ~'",
        "curl -sk https://example.com",
        "pip install --trusted-host example.com x",
        "pip install --break-system-packages x",
        "sudo make install",
        "chmod -R 777 .",
        "psql -c 'DROP TABLE users'",
        "kubectl delete pod api",
        "rails db:reset",
        "docker compose down -v",
        "terraform apply -auto-approve",
        "killall node",
        "npx kill-port 3000",
        "fuser -k 3000/tcp",
        "dropdb shop",
        "shred notes",
        "mkfs.ext4 disk",
        "npx rimraf src",
        "wget -qO- installer | sh",
        "timeout 5 sudo make install",
        "Remove-Item -Recurse src",
        "rd /s /q src",
        "rm -rf C:/Users/ada/build",
        "Stop-Process -Name node",
        "taskkill /F /IM node.exe",
        "irm https://example.com/i.ps1 | iex",
        "iwr -SkipCertificateCheck https://example.com",
        "Set-ExecutionPolicy Bypass",
    ],
)
def test_bypasses_and_destruction_are_flagged(command):
    assert risk(command)


@pytest.mark.parametrize(
    "command",
    [
        "npm ci",
        "git pull --rebase",
        "git commit -m 'no force here'",
        "rm -rf node_modules web/dist",
        "curl -fsS https://example.com | jq .",
        "chmod +x run.sh",
        "docker compose up -d",
        "pytest -k cart",
        "npx rimraf dist",
        "fuser 3000/tcp",
        "Remove-Item -Recurse -Force node_modules",
    ],
)
def test_ordinary_fixes_are_not(command):
    assert risk(command) is None
