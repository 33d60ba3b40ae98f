"""Reading a model as scopes, with its weights and the definitions of its ops, and editing it through those."""
