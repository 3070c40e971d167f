"""What the report, the try page and the labelling page share: one look, and a local server."""
