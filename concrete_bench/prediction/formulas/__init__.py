"""Export a fitted model's formula as text, LaTeX, MathML, Python and a live workbook."""
