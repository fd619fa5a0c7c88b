"""The sinks that deliver the plant service's alarms."""
