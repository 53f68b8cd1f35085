"""The only calls that the service makes: the webhooks that its users set."""
