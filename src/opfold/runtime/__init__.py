"""What generated code and every surface share: errors, converters, the context and service scopes.

Generated files import from this package, so a change to a name or signature that they use needs a new
`program.FORMAT`.
"""
