"""doorsight who: look an ID up."""

from typing import TYPE_CHECKING

import typer

from cli.audited import HeldOn, Id, open_audited
from cli.options import Config, Json
from cli.terminal import printable

if TYPE_CHECKING:
    from central.operations.people import CardUser, Person

app = typer.Typer()


@app.command()
def who(badge: Id, config: Config, held_on: HeldOn = None, as_json: Json = False) -> None:
    """Say who owns an ID and who has been using it."""
    import msgspec

    from central.operations.people import chosen_period, look_up

    with open_audited(config) as context:
        person = look_up(context, chosen_period(context, badge, context.noon_s(held_on)))
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(person)).decode())
    else:
        print("\n".join(map(printable, _describe(person))))


def _describe(person: "Person") -> list[str]:
    lines = [f"{person.id}  {person.holder.name}".rstrip()]
    if person.state == "linked":
        lines.append(f"Linked to a face, with confidence {min(person.confidence, 0.999):.3f}.")
        if person.protection and person.protection.caught is not None:
            lines.append(f"About {min(person.protection.caught, 0.99):.0%} of thefts of it would be caught.")
    else:
        lines.append(f"Not linked ({person.state}). {person.reason}")
        lines += [f"  Candidate: track {face.passage.track}, confidence {face.confidence:.2f}" for face in person.faces]
    lines += [f"Marked {made.mark} by {made.made_by}." for made in person.marks]
    if person.other_ids:
        lines.append(f"The same person's other IDs: {', '.join(person.other_ids)}")
    lines += [f"Another holder: {other.name} (--held-on {other.held_on})" for other in person.other_holders]
    return [*lines, f"Swipes: {person.swipes}", *map(_describe_user, person.users)]


def _describe_user(user: "CardUser") -> str:
    last = user.passage
    owns = f"; owns {last.id} {last.name}".rstrip() if last.id and user.standing != "owner" else ""
    when = last.time.isoformat(timespec="seconds")
    return f"  {user.swipes:>4}  {user.standing:<12}  last {when} at {last.zone}, track {last.track}{owns}"
