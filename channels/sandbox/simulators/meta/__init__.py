"""What the simulators of Instagram, Threads and Facebook share."""
