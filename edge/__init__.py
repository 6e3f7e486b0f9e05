"""What runs on a camera box: video, badge signals, the outbox and the agent."""
