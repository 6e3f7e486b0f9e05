"""Choose and run the checks that a site.toml calls for."""

from collections.abc import Iterator
from pathlib import Path

from central.roster.file import read_roster
from cli.doctor import link, machine
from cli.doctor.check import Check, Findings, run_check
from cli.doctor.signals import check_source
from cli.service.box import open_box
from cli.site import Site, load_site
from cli.terminal import note
from edge.video.settings import Camera
from protocol.endpoint import resolve_endpoint


def examine(config: Path, seconds: float) -> Iterator[Check]:
    """A site.toml with `box` is a box's, one with only `state` is central's, and any other is a listener's."""
    site = load_site(config)
    yield from run_check("configuration", _check_configuration(site, config))
    if site.models or site.cameras:
        yield from run_check("models", machine.check_models(site.models or "auto"))
    if site.box or site.state or not site.cameras:
        yield from run_check("broker", _check_link(site))
    if site.state:
        yield from run_check("clock", machine.check_clock())
        yield from run_check("disk", machine.check_disk(site.state, site.outbox_megabytes * 1e6 if site.box else 0))
    if site.roster:
        yield from run_check("roster", _check_roster(site.roster, site))
    for source in site.signals:
        yield from run_check(f"signals {source.label}", check_source(source, site))
    for camera in site.cameras if seconds else ():
        yield from run_check(f"camera {camera.name}", _check_camera(camera, site, seconds))


def _check_configuration(site: Site, config: Path) -> Findings:
    resolve_endpoint(site.mqtt)
    if site.box:
        open_box(site, config, follow=False)
    yield "ok", f"{config} is sound"
    secrets = (site.mqtt.key, site.mqtt.password_file, site.central.key, site.central.webhook_file)
    for path in filter(None, [*secrets, *(camera.password_file for camera in site.cameras)]):
        yield from machine.check_secret(path)


def _check_link(site: Site) -> Findings:
    if site.box:
        yield from link.check_box_link(site, site.box)
    else:
        yield from (link.check_central_link if site.state else link.check_listener_link)(site)


def _check_roster(path: Path, site: Site) -> Findings:
    yield "ok", f"{len(read_roster(path, site.timezone)):,} rows"


def _check_camera(camera: Camera, site: Site, seconds: float) -> Findings:
    from edge.video.placement import check_camera
    from models.catalog import load_models, resolve_models

    models = load_models(resolve_models(site.models or "auto"))
    if camera.live:
        note(f"Watching {camera.name} for {seconds:g} s. Walk in through its door a few times now.")
    for finding in check_camera(camera, site.timezone, models, seconds):
        yield "ok" if finding.ok else "warn", finding.text
