"""Output as fixed-width text, HTML, Markdown or LaTeX. Each format escapes the text of a run."""
