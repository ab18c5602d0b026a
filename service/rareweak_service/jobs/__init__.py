"""Durable jobs: rows in the database, cut into chunks that DBOS hands to workers."""
