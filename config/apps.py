from django.apps import AppConfig, apps
from django.contrib import admin
from django.contrib.admin import apps as admin_apps


class ConfigConfig(AppConfig):
    name = "config"
    default = True


class AdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "config.admin_site.Site"

    def ready(self) -> None:
        super().ready()
        # A task is only a wake-up call: there is nothing in the queue for a person to act on.
        for model in apps.get_app_config("django_q").get_models():
            if admin.site.is_registered(model):
                admin.site.unregister(model)
