"""What a host, such as the service, needs of an agent."""
