"""``overflight analyze``."""

import typer

app = typer.Typer(help="Figures from a map.", rich_markup_mode=None)
