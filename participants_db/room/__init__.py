"""What a host's store keeps of its room, and how a station's recording gets there."""
