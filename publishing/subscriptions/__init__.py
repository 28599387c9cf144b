"""Each person's private iCalendar feed of the schedule."""
