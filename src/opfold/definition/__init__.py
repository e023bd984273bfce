"""What authors write: `App`, its decorators and the parameter markers."""
