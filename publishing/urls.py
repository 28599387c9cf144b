from django.urls import path, re_path

from publishing import views

urlpatterns = [
    re_path(r"^health/?$", views.health, name="health"),
    path("callbacks/<uuid:callback_id>/", views.callback, name="callback"),
]
