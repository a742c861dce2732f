"""Keeping other web sites out. Any page that the user visits can send requests to a local port."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from sparring.core import limits

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


async def guard(port: int, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    headers = request.headers
    host = headers.get("host", "").lower()
    # A site can point its own name at 127.0.0.1, and would then be of the same origin.
    if (host if ":" in host else f"{host}:80") not in (f"127.0.0.1:{port}", f"localhost:{port}"):
        return refusal(403, f"The studio answers only at 127.0.0.1:{port} and localhost:{port}.")
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.url.path != "/"
    if is_foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "The studio answers only its own page.")
    if "transfer-encoding" in headers:
        return refusal(411, "A request must state its length.")
    if int(headers.get("content-length", 0)) > limits.EXPERIMENT_BYTES:
        return refusal(413, f"That is larger than the limit of {limits.EXPERIMENT_BYTES:,} bytes.")
    response = await answer(request)
    response.headers.update(HEADERS)
    return response
