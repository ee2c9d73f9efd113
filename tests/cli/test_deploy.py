"""What can be checked of the container files without an engine."""

import typer.main
import yaml

from tests.support import ROOT
from turntrack.cli.commands import app
from turntrack.kafka.worker.health import Health

SERVICES = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
OBJECTS = list(yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text()))
WORKER, MONITOR = (o["spec"]["template"]["spec"]["containers"][0] for o in OBJECTS if o["kind"] == "Deployment")


def options_of(arguments, environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    command = typer.main.get_command(app).get_command(None, arguments[0])
    return command.make_context(arguments[0], arguments[1:]).params


def test_compose_gives_commands_that_parse(monkeypatch):
    worker, monitor = (SERVICES[name] for name in ("worker", "monitor"))
    assert (
        f":{options_of(worker['command'], worker['environment'], monkeypatch)['port']}/"
        in worker["healthcheck"]["test"][-1]
    )
    assert monitor["ports"][0].endswith(
        f":{options_of(monitor['command'], monitor['environment'], monkeypatch)['port']}"
    )
    assert (ROOT / "deploy" / worker["volumes"][0].split(":")[0]).is_file()


def test_kubernetes_probes_reach_what_is_served(monkeypatch):
    for container in (WORKER, MONITOR):
        options = options_of(container["args"], OBJECTS[0]["data"], monkeypatch)
        assert (options["host"], options["port"]) == ("0.0.0.0", container["ports"][0]["containerPort"])
    probed = {probe["httpGet"]["path"] for name, probe in WORKER.items() if name.endswith("Probe")}
    assert probed < {route.canonical for route in Health(1).app().router.resources()}
