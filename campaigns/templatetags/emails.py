from django import template
from django.utils.safestring import mark_safe

from channels.content import Content
from channels.mail.html import email_html
from channels.models import Account
from channels.providers.emails import EmailProvider

register = template.Library()


@register.filter
def as_email(content: Content, account: Account) -> str:
    """The HTML that this account would send, or "" if it sends no email."""
    if not isinstance(account.rules(), EmailProvider):
        return ""
    return mark_safe(email_html(content, [picture.url for picture in content.pictures]))
