"""The ready-made groups. Each `migrate` adds any rights that they lack."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import connections

_EDITORIAL = ("release", "asset", "media", "rendering", "person", "sequence", "placement")
_VIEWER = [
    *(f"view_{model}" for model in (*_EDITORIAL, "ledgerentry", "reviewnote")),
    "view_account",
]
_EDITOR = [
    *_VIEWER,
    *(f"{verb}_{model}" for verb in ("add", "change") for model in _EDITORIAL),
    "delete_media",
    "delete_person",
    "delete_rendering",
]
ROLES = {"Viewer": _VIEWER, "Editor": _EDITOR, "Approver": [*_EDITOR, "arm_sequence"]}


def roles_install(using: str, **kwargs: Any) -> None:
    if Group._meta.db_table not in connections[using].introspection.table_names():
        return  # a partial migration
    labels = ("campaigns", "channels")
    for label in labels:
        create_permissions(apps.get_app_config(label), verbosity=0, using=using)
    ours = Permission.objects.using(using).filter(content_type__app_label__in=labels)
    declared: list[str] = []
    for name, codenames in ROLES.items():
        declared += _declared(name)
        group, _ = Group.objects.using(using).get_or_create(name=name)
        group.permissions.add(*ours.filter(codename__in=[*codenames, *declared]))


def _declared(role: str) -> Iterator[str]:
    """A model's `rights` give verbs to a role, and to those above it. Everyone may view it."""
    for model in apps.get_app_config("campaigns").get_models():
        if hasattr(model, "rights"):
            for verb in ("view", *model.rights.get(role, ())):
                yield f"{verb}_{model._meta.model_name}"
