"""From tracks and signals to links, journeys and alerts. No I/O: values and time come in as arguments."""
