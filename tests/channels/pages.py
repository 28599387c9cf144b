from django.contrib.messages import get_messages
from django.urls import reverse


def url(name, *args):
    return reverse(f"admin:channels_account_{name}", args=args)


def said(response):
    return " ".join(str(message) for message in get_messages(response.wsgi_request))


def errors(response):
    return {name: " ".join(e) for name, e in response.context["adminform"].form.errors.items()}
