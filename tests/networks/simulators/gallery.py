from channels.sandbox.dialect import Dialect
from tests.networks.simulators import add_routes


class Gallery(Dialect):
    name, title = "gallery", "Gallery"


api = Gallery()
add_routes(api, takes="image")
