"""The rareweak REST service and command line."""
