from django.contrib.messages import get_messages
from django.urls import reverse


def url(name, *args):
    return reverse(f"admin:channels_account_{name}", args=args)


def said(response):
    return " ".join(str(message) for message in get_messages(response.wsgi_request))


def errors(response):
    context = response.context
    form = context["adminform"].form if "adminform" in context else context["form"]
    return {name: " ".join(problems) for name, problems in form.errors.items()}
