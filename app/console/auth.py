"""Lets in only the browser that was given this launch's token."""

import secrets

from flask import Flask, Response, redirect, request
from werkzeug.wrappers import Response as AnyResponse

_COOKIE = "playlab"
_OWN_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # or an erased person would live on in the browser's cache
}


class TokenAuth:
    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        # Other users can read a browser's command line, so the address put there works only once.
        self.single_use_token = secrets.token_urlsafe(24)
        # Browsers send a cookie to every port of a host; a secret path keeps it from other local servers.
        self.prefix = f"/{secrets.token_hex(6)}"

    def guard(self, app: Flask) -> None:
        app.before_request(self._check)
        app.after_request(_with_headers)

    def _check(self) -> AnyResponse | None:
        name, _, port = request.host.partition(":")
        if name not in _OWN_HOSTS or (port or "80") != request.environ["SERVER_PORT"]:
            return _refusal()
        if request.method == "GET" and request.path == "/" and (offered := request.args.get("token")):
            return self._admit(offered)
        own_origin = f"http://{request.host}"
        from_here = request.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
        from_here &= request.headers.get("Origin", own_origin) == own_origin
        return None if from_here and _equal(request.cookies.get(_COOKIE, ""), self.token) else _refusal()

    def _admit(self, offered: str) -> AnyResponse:
        if _equal(offered, self.single_use_token):
            self.single_use_token = secrets.token_urlsafe(24)
        elif not _equal(offered, self.token):
            return _refusal()
        response = redirect(f"{request.script_root}/")
        response.set_cookie(
            _COOKIE, self.token, path=f"{request.script_root}/", httponly=True, samesite="Strict"
        )
        return response


def _equal(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(), secret.encode())


def _refusal() -> Response:
    text = "This console is private. Open the whole address that `playlab console` printed when it started."
    return Response(text, 403, mimetype="text/plain")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
