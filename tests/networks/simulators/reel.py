from channels.sandbox.dialect import Dialect
from tests.networks.simulators import add_routes


class Reel(Dialect):
    name, title = "reel", "Reel"


api = Reel()
add_routes(api, takes="video")
