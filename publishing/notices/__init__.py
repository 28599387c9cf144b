"""Telling people and programs what happened: webhooks, email and the outside monitor."""
