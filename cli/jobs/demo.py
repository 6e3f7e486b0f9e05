"""The steps of `doorsight demo`."""

import os
import secrets
import signal
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path

from cli.audited import open_audited
from cli.jobs.export import export_results
from cli.jobs.preparation import choose_models
from cli.terminal import note, print_table, progress
from demo import daemons, orl
from demo.broker import embedded_broker, free_port
from demo.folder import claim_folder, recording
from demo.site import stage_site
from evaluation.site import score_rows, score_site

RESULTS = "results"
USER = "admin"


def run_demo(wanted: Path | None, models: str, port: int, *, serve: bool, as_json: bool) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the daemons are stopped too
        signal.signal(number, signal.default_int_handler)
    choice = choose_models(models)
    folder, listen = claim_folder(wanted), f"127.0.0.1:{port or free_port()}"
    passages = _stage(folder, choice.setting)
    with recording(folder, daemons.FOLDER), embedded_broker() as broker:
        installation = daemons.Installation(folder / daemons.FOLDER, choice.setting, broker)
        config = installation.configure_central(listen)
        with daemons.started("central", config) as central:
            note(f"2/3 Running central and an edge agent for each door and the log, over MQTT at {broker.url}.")
            with progress("Passages at central") as report:
                installation.run_agents(central, passages, report)
            _score(folder, config, as_json)
            if serve:
                with installation.running_live():
                    _serve(config, f"http://{listen}/", central)


def _stage(folder: Path, models: str) -> int:
    note(f"1/3 Staging two doors over four days, with faces from the {orl.CREDIT}.")
    with recording(folder), progress("Filming") as report:
        return stage_site(folder, models, report)


def _score(folder: Path, config: Path, as_json: bool) -> None:
    note("3/3 Scoring what central learned, with no enrolment photos, against the script.")
    with recording(folder, RESULTS):
        export_results(config, folder / RESULTS)
    note("")
    print_table(score_rows(score_site(folder / "truth.csv", folder / RESULTS)), as_json=as_json)
    sys.stdout.flush()
    note("")
    note("The footage is staged: still photos in a drawn doorway. Expect lower figures at real doors.")
    note(f"The report:        {folder / RESULTS / 'report.html'}")
    note(f"A site to copy:    {folder / 'site.toml'}")


def _serve(config: Path, url: str, central: daemons.Daemon) -> None:
    from central.operations.accounts import add_user

    password = secrets.token_urlsafe(12)
    with open_audited(config) as context:
        add_user(context, USER, "admin", password)
    with suppress(KeyboardInterrupt):
        note("Both doors are now live. Within a minute, someone comes in with a stolen card.")
        note(f"The console:       {url} (user {USER}, password {password}). Ctrl-C stops it.")
        if sys.stdout.isatty() and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            webbrowser.open(url)
        central.process.wait()
        central.has_ended()
