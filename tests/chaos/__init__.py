"""Many posts through real processes under every fault at once. Run it with `make chaos`."""
