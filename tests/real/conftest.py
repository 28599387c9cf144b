import pytest

from tests.real.servers import NotInstalledError, Pds, Snac, Synapse


def installed(server, folder):
    try:
        return server(folder)
    except NotInstalledError as error:
        # A skip would let a run pass without having met a real server.
        message = str(error)
    pytest.fail(message, pytrace=False)


@pytest.fixture(scope="session")
def snac(tmp_path_factory):
    with installed(Snac, tmp_path_factory.mktemp("snac")) as server:
        yield server


@pytest.fixture(scope="session")
def pds(tmp_path_factory):
    with installed(Pds, tmp_path_factory.mktemp("pds")) as server:
        yield server


@pytest.fixture(scope="session")
def synapse(tmp_path_factory):
    with installed(Synapse, tmp_path_factory.mktemp("synapse")) as server:
        yield server
