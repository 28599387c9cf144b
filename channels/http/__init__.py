"""The one HTTP client: no retries, redirects, cookies or proxies, and a deadline on everything."""

from channels.http.client import Reply, request
from channels.http.deadlines import limits, ticks
from channels.http.guard import server_url
from channels.http.uploads import Upload, file_body, form_body

__all__ = ["Reply", "Upload", "file_body", "form_body", "limits", "request", "server_url", "ticks"]
