"""Drawing keys before their echo has come."""
