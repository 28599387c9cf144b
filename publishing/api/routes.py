"""The operations as django-ninja's routes, with their OpenAPI description and its page."""

import inspect
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import ninja
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path, re_path
from django.utils.encoding import iri_to_uri
from django.views.decorators.http import require_safe
from django.views.static import serve
from ninja.security import HttpBearer

from publishing.api import resources  # noqa: F401
from publishing.api.operations import KEY_HEADER, KEY_PATTERN, OPERATIONS, Operation
from publishing.api.problems import Problem, Refusal
from publishing.api.shapes import Out
from publishing.api.tokens import token_bearer
from publishing.models.api import Bearer

ROOT = "/api/v1"
_SOURCES: dict[str, Any] = {
    "query": ninja.Query,
    "body": ninja.Body,
    "file": ninja.File,
    "alt": ninja.Form,
}
_SECTIONS = ("accounts", "media", "releases", "renderings", "sequences", "placements", "review")

api = ninja.NinjaAPI(
    title="Onceward",
    version="1",
    description="Make a token in the admin, under More, API tokens. Everything made here is a "
    "draft until an approver has armed it.",
    openapi_url=None,
    docs_url=None,
    openapi_extra={"tags": [{"name": name} for name in _SECTIONS]},
)


def _raise(request: HttpRequest, error: Any) -> NoReturn:
    raise error  # for the gate


for _kind in (Exception, ninja.errors.HttpError, ninja.errors.ValidationError):
    api.add_exception_handler(_kind, _raise)


class Token(HttpBearer):
    """Decides before the body is read."""

    def __init__(self, operation: Operation) -> None:
        super().__init__()
        self.operation = operation

    def authenticate(self, request: HttpRequest, token: str) -> Bearer:
        self.operation.admit(user := token_bearer(token))
        return user


def _route(operation: Operation) -> None:
    parameters = [_placed(parameter, operation) for parameter in operation.parameters]
    if operation.method != "GET":
        parameters.append(_key_parameter(operation))
    query = next((p.annotation for p in operation.parameters if p.name == "query"), None)

    def view(request: Any, idempotency_key: str | None = None, **given: Any) -> HttpResponse:
        # A misspelt filter would otherwise list everything.
        if unknown := request.GET.keys() - (query.model_fields if query else ()):
            raise Problem("invalid", (min(unknown)[:200], "There is no such parameter."))
        outcome, is_replay = operation.perform(request.auth, idempotency_key, given)
        return _response(request, operation, outcome, is_replay)

    first = inspect.Parameter("request", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    view.__signature__ = inspect.Signature([first, *parameters])  # type: ignore[attr-defined]
    summary, _, more = str(inspect.getdoc(operation.function)).partition("\n")
    refusals = [400, 401, 403, 404, 409, 411, 413, 422, 503]
    api.api_operation(
        [operation.method],
        operation.path,
        auth=Token(operation),
        response={201 if operation.creates else 200: operation.shape}
        | dict.fromkeys(refusals, Refusal),
        operation_id=operation.name,
        summary=summary,
        description=f"{more.strip()} Scope: `{operation.scope}`.".strip(),
        tags=[operation.function.__module__.rpartition(".")[2]],
    )(view)


def _placed(parameter: inspect.Parameter, operation: Operation) -> inspect.Parameter:
    source = ninja.Path if f"{{{parameter.name}}}" in operation.path else _SOURCES[parameter.name]
    default = ... if parameter.default is parameter.empty else parameter.default
    return parameter.replace(default=source(default))


def _key_parameter(operation: Operation) -> inspect.Parameter:
    header: Any = ninja.Header
    return inspect.Parameter(
        "idempotency_key",
        inspect.Parameter.KEYWORD_ONLY,
        annotation=str,
        default=header(
            ... if operation.creates else None,
            alias=KEY_HEADER,
            pattern=KEY_PATTERN,
            description="Yours to choose. The same request with it again gets the first reply.",
        ),
    )


def _response(request: Any, operation: Operation, outcome: Out, is_replay: bool) -> HttpResponse:
    status = 201 if operation.creates else 200
    response = HttpResponse(outcome.model_dump_json(), "application/json", status)
    if is_replay:
        response["Idempotent-Replayed"] = "true"
    if operation.creates and outcome.location():
        response["Location"] = ROOT + outcome.location()
    if url := outcome.canonical():
        response["Link"] = f'<{iri_to_uri(url)}>; rel="canonical"'
    if cursor := getattr(outcome, "next", None):
        query = request.GET.copy()
        query["cursor"] = cursor
        response["Link"] = f'<{iri_to_uri(request.path)}?{query.urlencode()}>; rel="next"'
    return response


for _operation in OPERATIONS:
    _route(_operation)


@cache
def description() -> dict[str, Any]:
    return api.get_openapi_schema(path_prefix=f"{ROOT}/")


@require_safe
def _description_view(request: HttpRequest) -> HttpResponse:
    return JsonResponse(description())


@require_safe
def _page_view(request: HttpRequest) -> HttpResponse:
    settings = {"url": f"{ROOT}/openapi.json", "deepLinking": True, "validatorUrl": None}
    return render(request, "api/docs.html", {"settings": settings, "root": ROOT})


urlpatterns = [
    path(f"{ROOT[1:]}/openapi.json", _description_view),
    path(f"{ROOT[1:]}/docs", _page_view),
    # Served from here, since ninja in INSTALLED_APPS would slow the start of every command.
    re_path(
        rf"^{ROOT[1:]}/docs/(?P<path>swagger-ui(?:\.css|-bundle\.js|-init\.js))\Z",
        require_safe(serve),
        {"document_root": Path(ninja.__file__).parent / "static" / "ninja"},
    ),
    path(f"{ROOT[1:]}/", api.urls),
]
