"""Learn who a viewer is, by the App's OAuth flow. Their token is used for one call, and never kept."""

import requests
from authlib.integrations.base_client import OAuthError
from authlib.integrations.requests_client import OAuth2Session

from bot.services.errors import CHECK_URL, Unavailable
from bot.services.github.api import parsed
from bot.services.github.transport import MALFORMED, TIMEOUT_SECONDS, Transport, unavailable
from bot.services.github.visibility import Account
from bot.services.http import tls
from bot.services.http.deadline import with_deadlines
from bot.settings import Settings

CALLBACK_PATH = "/login/callback"


class CodeRefused(Exception):
    """GitHub won't exchange the code. The message is its name for the error, such as `bad_verification_code`."""


def callback_url(settings: Settings) -> str:
    return f"{settings.public_url}{CALLBACK_PATH}"


def authorization_url(settings: Settings, state: str, verifier: str) -> str:
    with _session(settings) as session:
        return session.create_authorization_url(f"{settings.github_site}/login/oauth/authorize", state, verifier)[0]


def identify(settings: Settings, code: str, verifier: str) -> Account:
    """Return the user to whom GitHub gave this code. Raise `CodeRefused` or `Unavailable`."""
    tls.trust(settings.ca_file)
    headers = {"Authorization": f"token {_exchange(settings, code, verifier)}"}
    answer = Transport(settings.github_url).request("GET", "/user", None, None, headers)
    if answer.status != 200:
        raise Unavailable(f"GitHub answered {answer.status} when asked who you are", answer.status)
    return parsed(answer, Account)


def _exchange(settings: Settings, code: str, verifier: str) -> str:
    url = f"{settings.github_site}/login/oauth/access_token"
    with _session(settings) as session:
        with_deadlines(session).hooks["response"].append(_refuse_redirect)
        try:
            token = session.fetch_token(url, code=code, code_verifier=verifier, timeout=TIMEOUT_SECONDS)
        except OAuthError as error:
            raise CodeRefused(str(error.error)) from None
        except requests.HTTPError as error:
            raise Unavailable(f"GitHub answered {getattr(error.response, 'status_code', 'with an error')}") from None
        except requests.RequestException as error:
            raise unavailable(error) from None
        except ValueError:
            raise Unavailable(MALFORMED) from None
    if not isinstance(access_token := token.get("access_token"), str):
        raise Unavailable(MALFORMED)
    return access_token


def _refuse_redirect(response: requests.Response, **_: object) -> None:
    if response.is_redirect:  # following it could send the client secret elsewhere
        raise Unavailable(f"GitHub redirects to another address; {CHECK_URL}", response.status_code)


def _session(settings: Settings) -> OAuth2Session:
    assert settings.app_client_secret, "only settings that have a sign-in get here"
    return OAuth2Session(
        settings.app_client_id,
        settings.app_client_secret.get_secret_value(),
        token_endpoint_auth_method="client_secret_post",
        redirect_uri=callback_url(settings),
        code_challenge_method="S256",
    )
