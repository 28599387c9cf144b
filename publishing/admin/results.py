from campaigns.admin.pages import page, route

urlpatterns: list = [
    route("results/", lambda request, **kwargs: page(request, "editorial/page"), "results")
]
