import copy

import kubernetes_validate
import pytest

from oncebitten.core.session import Thresholds
from tests.support.deployment import pods, resources

#: The first in which a CronJob's timeZone is stable, and the latest that has a schema.
VERSIONS = ("1.27", kubernetes_validate.utils.latest_version())


@pytest.mark.parametrize("version", VERSIONS)
def test_every_resource_meets_the_strict_schema(version):
    assert len(resources()) == 7
    for resource in resources().values():
        kubernetes_validate.validate(resource, version, strict=True)


def test_the_schema_refuses_a_misspelt_field():
    server = copy.deepcopy(resources()["Deployment", "oncebitten"])
    server["spec"]["replica"] = 1
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(server, VERSIONS[0], strict=True)


def test_jobs_run_six_hourly_weekly_and_each_minute_and_never_overlap():
    jobs = {name: one["spec"] for (kind, name), one in resources().items() if kind == "CronJob"}
    assert {name: job["schedule"] for name, job in jobs.items()} == {
        "oncebitten-synthesize": "0 */6 * * *",
        "oncebitten-sweep": "30 3 * * 1",
        "oncebitten-check": "* * * * *",
    }
    assert {job["concurrencyPolicy"] for job in jobs.values()} == {"Forbid"}


def test_every_pod_is_bounded_unprivileged_and_given_the_config():
    (config,) = (name for kind, name in resources() if kind == "ConfigMap")
    assert len(pods()) == 5
    for pod in pods().values():
        (container,) = pod["containers"]
        assert set(container["resources"]["limits"]) == {"cpu", "memory"}
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        assert container["image"].startswith("registry.example.com/")
        assert {"name": "config", "configMap": {"name": config}} in pod["volumes"]


def test_only_the_server_is_an_admin_and_no_agent_reaches_the_database():
    given = {
        name: [source["secretRef"]["name"] for source in pod["containers"][0]["envFrom"]]
        for name, pod in pods().items()
    }
    assert given.pop("oncebitten") == ["oncebitten-stores", "oncebitten-admin"]
    assert given.pop("builder") == ["oncebitten-builder"]
    assert list(given.values()) == [["oncebitten-stores"]] * 3


def test_the_service_leads_to_the_servers_port_and_to_no_other_pod():
    service = resources()["Service", "oncebitten"]["spec"]
    chosen = [
        kind
        for (kind, _), one in resources().items()
        if kind in ("Deployment", "StatefulSet")
        and service["selector"].items() <= one["spec"]["template"]["metadata"]["labels"].items()
    ]
    assert chosen == ["Deployment"]
    (server,) = pods()["oncebitten"]["containers"]
    listening = {"name": service["ports"][0]["targetPort"], "containerPort": 8000}
    assert (server["ports"], server["command"][-1]) == ([listening], "8000")


def test_the_executor_is_within_the_limit_on_replicas():
    assert resources()["StatefulSet", "builder"]["spec"]["replicas"] <= Thresholds().max_replicas
