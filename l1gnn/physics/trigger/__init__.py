"""What a trigger on tracks accepts, and at what rate."""
