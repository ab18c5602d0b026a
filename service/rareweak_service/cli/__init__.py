"""The `rareweak` command. Heavy imports wait until a command needs them."""

import typer

from rareweak_service.cli import boundary, ising, power, processes, testing

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Tests for signal that is too rare and too weak to see site by site."""


for command in (
    testing.test,
    testing.scan,
    ising.locate,
    ising.fit,
    power.power,
    boundary.boundary,
    processes.serve,
    processes.worker,
):
    app.command()(command)
