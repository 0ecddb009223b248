"""Fixed-width text, HTML, Markdown and LaTeX. Each escapes all text that comes from a run."""
