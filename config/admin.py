"""Users and groups, with tick boxes: screen readers cannot name parts of the stock pickers."""

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as stock
from django.contrib.auth.models import Group, User
from django.db import models

admin.site.unregister([User, Group])


@admin.register(User)
class UserAdmin(stock.UserAdmin):
    filter_horizontal = ()
    formfield_overrides = {models.ManyToManyField: {"widget": forms.CheckboxSelectMultiple}}
    readonly_fields = ["last_login", "date_joined"]


@admin.register(Group)
class GroupAdmin(stock.GroupAdmin):
    filter_horizontal = ()
    formfield_overrides = UserAdmin.formfield_overrides
