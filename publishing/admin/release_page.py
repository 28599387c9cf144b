from campaigns.admin.pages import page, route

urlpatterns: list = [
    route(
        "releases/<int:pk>/", lambda request, **kwargs: page(request, "editorial/page"), "release"
    )
]
