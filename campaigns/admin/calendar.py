from campaigns.admin.pages import page, route

urlpatterns: list = [
    route("calendar/", lambda request, **kwargs: page(request, "editorial/page"), "calendar")
]
