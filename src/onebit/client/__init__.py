"""An agent that lives in a service, used as if it were local."""
