"""Plain descriptions of paragraphs, tables and plots, and the formats that show them.

Nothing here knows a result or a task. A result describes itself with the types in `blocks` and `plots`.
"""
