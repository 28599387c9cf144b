from django.dispatch import Signal

# Sent inside the transaction that changed whether an account can publish. Takes `account` and
# `actor`. The layers above block or release its placements, and tell people.
account_changed = Signal()
