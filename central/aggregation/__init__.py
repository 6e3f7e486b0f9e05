"""Run inference over the store: by rebuilds, and live between them."""
