"""Pools of releases that fill the slots that the queue leaves empty."""
