from campaigns.admin.pages import page, route

urlpatterns: list = [
    route(pattern, lambda request, **kwargs: page(request, "editorial/page"), name)
    for pattern, name in [
        ("releases/<int:pk>/", "release"),
        ("releases/<int:pk>/withdraw/", "release_withdraw"),
        ("sequences/<int:pk>/move/", "sequence_move"),
        ("sequences/<int:pk>/cancel/", "sequence_cancel"),
    ]
]
