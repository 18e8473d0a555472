"""The one GitHub App, and the web page that registers it from a manifest."""

import json
import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlencode

from bot.sandbox.github.base import Json, Refusal
from bot.sandbox.server import Request, Response

NEW_APP_PAGE = re.compile(r"(?:/organizations/(?P<org>[^/]+))?/settings/apps/new")
SIGNED_IN = "maintainer"  # whoever uses the web pages


@dataclass
class Grant:
    permissions: dict[str, str] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)


@dataclass
class App:
    owner: str = "acme"
    asks: Grant = field(default_factory=Grant)
    behind: dict[str, Grant] = field(default_factory=dict)  # the old grants of accounts yet to accept `asks`
    suspended: set[str] = field(default_factory=set)
    manifests: dict[str, Json] = field(default_factory=dict)  # by their single-use conversion codes
    client_id: str = field(default_factory=lambda: f"Iv23li{secrets.token_hex(7)}")
    client_secret: str = field(default_factory=lambda: secrets.token_hex(20))
    callback_urls: list[str] = field(default_factory=list)  # where a sign-in may return to

    def register(self, request: Request, org: str | None) -> Response:
        """Handle the manifest form's POST, and the click on "Create GitHub App" that follows."""
        try:
            manifest = json.loads(parse_qs(str(request.body))["manifest"][0])
            _, _, redirect = manifest["url"], manifest["hook_attributes"]["url"], manifest["redirect_url"]
        except (KeyError, ValueError):
            raise Refusal(422, "Invalid GitHub App configuration") from None
        code = secrets.token_hex(20)
        self.manifests[code] = manifest
        self.owner = org or SIGNED_IN
        self.asks = Grant(manifest.get("default_permissions", {}), manifest.get("default_events", []))
        self.callback_urls = list(manifest.get("callback_urls", []))
        query = {"code": code} | {name: value for name, value in request.query.items() if name == "state"}
        return Response(302, headers={"location": f"{redirect}?{urlencode(query)}"})
