"""What the black-box tests stand on. None of it shares code with smm."""
