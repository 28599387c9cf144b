from django_q.brokers.orm import ORM as Broker  # noqa
