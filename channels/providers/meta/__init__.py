"""What Instagram, Threads and Facebook share: Meta's Graph API."""
