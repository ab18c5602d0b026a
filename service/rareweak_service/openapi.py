"""Prints the OpenAPI description: `python -m rareweak_service.openapi`."""

import json

from rareweak_service.app import create_app
from rareweak_service.settings import ApiSettings


def render() -> str:
    """The text of openapi/openapi.json."""
    return json.dumps(create_app(ApiSettings()).openapi(), indent=2) + "\n"


if __name__ == "__main__":
    print(render(), end="")
