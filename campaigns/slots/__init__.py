"""Weekly slots, and the queue of releases that takes them."""
