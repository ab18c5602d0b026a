"""Choosing the format of a result, by `?format=` or else by `Accept`."""

from fastapi import Request, Response

from rareweak import InputError
from rareweak_service.exports import MEDIA_TYPES, ExportFormat, render

OPENAPI = {
    "parameters": [
        {
            "name": "format",
            "in": "query",
            "description": "Takes precedence over the Accept header. The default is json.",
            "schema": {"type": "string", "enum": list(MEDIA_TYPES)},
        }
    ],
    "responses": {"200": {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
}


def negotiate(request: Request) -> ExportFormat:
    """The format that the request asks for."""
    asked = request.query_params.get("format") if request.scope["query_string"] else None
    accepted = request.headers.get("accept", "")
    if asked is None and accepted in ("", "*/*"):
        return "json"
    for name, media_type in MEDIA_TYPES.items():
        if name == asked or (asked is None and media_type in accepted):
            return name
    if asked is not None:
        raise InputError(f"The format in the query must be one of {', '.join(MEDIA_TYPES)}.")
    return "json"


def respond(name: str, json: bytes, export_format: ExportFormat) -> Response:
    """The result of the operation called `name`, in that format."""
    return Response(render(name, json, export_format), media_type=MEDIA_TYPES[export_format])
