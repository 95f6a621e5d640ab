"""What an attempt showed, in a form that can be compared with another attempt."""
