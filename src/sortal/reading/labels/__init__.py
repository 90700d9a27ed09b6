"""From label columns to each row's labels."""
