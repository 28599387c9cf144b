from channels.sandbox.files import file_type
from channels.sandbox.records import Picture, media
from channels.sandbox.wire import Refusal


def add_routes(api, takes):
    @api.route("GET", "/me", "profile")
    def me(net, request):
        return {"id": api.authorize(request).id}

    @api.route("GET", "/posts", "read")
    def listing(net, request):
        return [{"id": p.id, "text": p.text} for p in net.posts(api.authorize(request).name)]

    @api.route("POST", "/posts", "publish")
    def publish(net, request):
        account, fields, files = api.authorize(request), request.data, []
        if not fields["parent"]:
            data, mime = fields.get("file", (b"", ""))
            if not (file_type(data) or "").startswith(takes):
                raise Refusal(422, f"A post needs its {takes}")
            files = [Picture(str(net.next_number(net.now())), account.name, data, mime)]
            files[0].alt = fields["alt"]
            net.save(files[0])
        parent = fields["parent"] or None
        post = net.new_post(account, fields["text"], reply_to=parent, **media(files))
        if not request.phantom:
            net.save(post)
        return {"id": post.id}
