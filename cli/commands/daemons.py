from typing import Annotated

import typer

from cli.options import Config

app = typer.Typer()


@app.command()
def edge(
    config: Config,
    until_drained: Annotated[
        bool, typer.Option("--until-drained", help="Exit once file sources have ended and all is receipted.")
    ] = False,
) -> None:
    """Run a box: watch its cameras and readers, and send their events to central."""
    from cli.service.box import open_box
    from cli.service.system import service
    from cli.site import load_site, state_folder
    from edge.agent import run_agent

    site = load_site(config)
    with service(state_folder(site, config)) as (stop, alive):
        run_agent(open_box(site, config, follow=not until_drained), stop, until_drained=until_drained, alive=alive)


@app.command()
def central(config: Config) -> None:
    """Run central: store the boxes' events, draw conclusions, send alerts and serve the console."""
    from central.config.daemon import CentralConfig
    from central.service.daemon import run_central
    from cli.service.system import service
    from cli.site import load_site, state_folder

    site = load_site(config)
    settings = CentralConfig(
        state=state_folder(site, config),
        broker=site.mqtt,
        policy=site.policy,
        settings=site.central,
        roster=site.roster,
        destinations=site.notify,
        pushed=site.pushed,
    )
    with service(settings.state) as (stop, alive):
        run_central(settings, stop, alive)


@app.command("forget-box")
def forget(
    box: Annotated[str, typer.Argument(help="The box's name.", show_default=False)],
    config: Config,
    source: Annotated[str | None, typer.Option(help="Forget only this camera, reader or log of the box.")] = None,
) -> None:
    """Stop waiting for a box that is gone, so that its doors no longer count on it. Its past events stay."""
    from central.operations.boxes import forget_box
    from cli.audited import open_audited
    from cli.terminal import note

    with open_audited(config) as context:
        sources = forget_box(context, box, source)
    note(f"Central no longer waits for {box} ({', '.join(sources) or 'no sources'}), unless it is heard again.")
