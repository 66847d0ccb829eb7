"""A dry run for probe definitions, against the model or against the image of a real kernel."""
