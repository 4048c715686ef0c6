"""Dialogs. None of them blocks: each calls back when it is accepted."""
