"""The `rareweak` command. Heavy imports wait until a command needs them."""

# ruff: noqa: PLC0415

import os
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_REQUEST_TO_TRY = """\
rareweak is starting on {url} (its API is described at {url}/docs). Try:

  curl {url}/v1/ising/test -H 'Content-Type: application/json' \\
    -d '{{"x": [1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1], "model": {{"kind": "cycle", "theta": 0.3}}}}'
"""


@app.callback()
def main() -> None:
    """Tests for signal that is too rare and too weak to see site by site."""


@app.command()
def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on: 8000.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="A folder for the service's files.")] = None,
) -> None:
    """Start the HTTP service. Other settings come from RAREWEAK_* variables."""
    from pydantic import ValidationError

    from rareweak_service.settings import Settings

    given: dict[str, Any] = {"host": host, "port": port, "data_dir": data_dir}
    try:
        settings = Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise typer.BadParameter("; ".join(faults)) from None

    import uvicorn

    if settings.data_dir:
        # numba reads this when it is imported. A read-only installation has nowhere else.
        os.environ.setdefault("NUMBA_CACHE_DIR", str(settings.data_dir / "kernels"))

    from rareweak_service.app import create_app

    address = f"[{settings.host}]" if ":" in settings.host else settings.host
    typer.echo(_REQUEST_TO_TRY.format(url=f"http://{address}:{settings.port}"))
    uvicorn.run(
        create_app(settings),
        host=settings.host,
        port=settings.port,
        access_log=False,
        proxy_headers=False,
    )
