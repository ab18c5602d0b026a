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
    """The format that the request asks for.

    Some HTTP libraries accept text/html by default, among other types, so it counts only alone.
    """
    asked = request.query_params.get("format") if request.scope["query_string"] else None
    accepted = request.headers.get("accept", "")
    if asked is None and accepted in ("", "*/*"):
        return "json"
    for name, media_type in MEDIA_TYPES.items():
        is_accepted = media_type in accepted and not (name == "html" and "," in accepted)
        if name == asked or (asked is None and is_accepted):
            return name
    if asked is not None:
        raise InputError(f"The format in the query must be one of {', '.join(MEDIA_TYPES)}.")
    return "json"


def respond(name: str, json: bytes, export_format: ExportFormat, request: bytes) -> Response:
    """The result of the operation called `name`, in that format. A report needs its `request`."""
    content = render(name, json, export_format, request)
    return Response(content, media_type=MEDIA_TYPES[export_format])
