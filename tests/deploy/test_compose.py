from pathlib import Path

import pytest
import yaml

from oncebitten.fleet.options import FleetOptions, load_options
from tests.support.deployment import DEPLOY, SECRETS, compose_config, services


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(name):
    done = compose_config(SECRETS | {name: ""})
    assert done.returncode != 0
    assert f"required variable {name} is missing" in done.stderr


def test_ports_are_on_loopback_and_the_database_has_none():
    published = {
        name: (port["host_ip"], port["published"])
        for name, service in services().items()
        for port in service.get("ports", ())
    }
    assert published == {
        "server": ("127.0.0.1", "8000"),
        "redis": ("127.0.0.1", "6381"),
        "prometheus": ("127.0.0.1", "9090"),
    }


def test_the_stores_get_the_passwords_that_their_clients_send():
    assert services()["postgres"]["environment"]["POSTGRES_PASSWORD"] == "first"
    assert services()["redis"]["command"][-2:] == ["--requirepass", "second"]
    for name in ("server", "check"):
        given = services()[name]["environment"]
        assert given["ONCEBITTEN_DATABASE_URL"].startswith(
            "postgresql://oncebitten:first@postgres:"
        )
        assert given["ONCEBITTEN_REDIS_URL"].startswith("redis://:second@redis:")
    assert "ONCEBITTEN_TOKEN" not in services()["check"]["environment"]


def test_every_file_that_is_mounted_or_built_exists():
    mounts = [mount for one in services().values() for mount in one["volumes"]]
    files = {Path(mount["source"]) for mount in mounts if mount["type"] == "bind"}
    build = services()["server"]["build"]
    files.add(Path(build["context"], build["dockerfile"]))
    assert len(files) == 4
    assert all(path.is_file() for path in files)


def test_prometheus_is_optional_and_finds_the_server_and_its_token():
    (job,) = yaml.safe_load((DEPLOY / "prometheus/prometheus.yaml").read_text())["scrape_configs"]
    (secret,) = services()["prometheus"]["secrets"]
    assert job["authorization"]["credentials_file"] == f"/run/secrets/{secret['source']}"
    assert job["static_configs"] == [{"targets": [f"server:{services()['server']['command'][-1]}"]}]
    assert [name for name, one in services().items() if "profiles" in one] == ["prometheus"]


def test_the_config_file_holds_the_defaults(monkeypatch, tmp_path):
    (tmp_path / "config.toml").write_bytes((DEPLOY / "config.toml").read_bytes())
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path))
    assert load_options() == FleetOptions()
