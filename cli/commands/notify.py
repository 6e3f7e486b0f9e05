from typing import Annotated

import typer

from cli.options import Config

app = typer.Typer()


@app.command()
def notify(
    config: Config,
    test: Annotated[bool, typer.Option("--test", help="Send a test message to each destination.")] = False,
) -> None:
    """Check each [[notify]] destination and the webhook. The exit status is 1 if any fails."""
    from central.notify.trial import try_destinations
    from cli.site import load_site
    from cli.terminal import printable

    site = load_site(config)
    trials = try_destinations(site.notify, site.central, site.policy, site.state, send=test)
    for name, failure in trials.items():
        print(printable(f"{name}: FAILED. {failure}" if failure else f"{name}: {'sent' if test else 'well formed'}"))
    raise typer.Exit(any(trials.values()))
