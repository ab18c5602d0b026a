"""Multilevel splitting: p-values far below what plain draws can reach."""
