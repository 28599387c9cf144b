from django.apps import AppConfig
from django.db.backends.signals import connection_created


class PublishingConfig(AppConfig):
    name = "publishing"

    def ready(self) -> None:
        from publishing import checks  # noqa: F401
        from publishing.limits import limit_transactions

        connection_created.connect(limit_transactions)
