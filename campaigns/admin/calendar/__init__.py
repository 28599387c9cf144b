from campaigns.admin.calendar.views import calendar_card, calendar_move, calendar_page
from campaigns.admin.pages import route

urlpatterns = [
    route("calendar/", calendar_page, "calendar"),
    route("calendar/<int:pk>/", calendar_card, "calendar_card"),
    route("calendar/<int:pk>/move/", calendar_move, "calendar_move"),
]
