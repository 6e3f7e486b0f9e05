"""From a camera's packets to one track for each face that passes."""
