"""Choosing between JSON and a picture, by `?format=` or else by `Accept`."""

from typing import Literal, TypeAlias

from fastapi import Request

from rareweak import InputError

Format: TypeAlias = Literal["json", "png", "svg"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "png": "image/png",
    "svg": "image/svg+xml",
}

OPENAPI = {
    "parameters": [
        {
            "name": "format",
            "in": "query",
            "description": "Takes precedence over the Accept header. The default is json.",
            "schema": {"type": "string", "enum": list(MEDIA_TYPES)},
        }
    ],
    "responses": {"200": {"content": {MEDIA_TYPES["png"]: {}, MEDIA_TYPES["svg"]: {}}}},
}


def chosen(request: Request) -> Format:
    """The format that the request asks for."""
    asked, accepted = request.query_params.get("format"), request.headers.get("accept", "")
    for name, media_type in MEDIA_TYPES.items():
        if name == asked or (asked is None and media_type in accepted):
            return name
    if asked is not None:
        raise InputError(f"The format in the query must be one of {', '.join(MEDIA_TYPES)}.")
    return "json"
