"""Email: its HTML, its message, and the SMTP client."""
