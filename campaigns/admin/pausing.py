from campaigns.admin.pages import page, route

urlpatterns: list = [
    route("pause/", lambda request, **kwargs: page(request, "editorial/page"), "pause")
]
