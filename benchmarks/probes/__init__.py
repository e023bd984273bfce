"""Ways to start a contender, time its work and check the result."""
