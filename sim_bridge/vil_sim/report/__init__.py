"""One page that compares evaluation runs."""
