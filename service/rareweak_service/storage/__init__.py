"""The database that the API and the workers share."""
