"""Propose a card for a table, and ask about whatever is doubtful and would change a score.

Each column gets a profile, and a first verdict from its ``header_evidence``, unless the user has
``settled`` it. ``cards`` then revises the verdicts in place, in the order that ``_weigh_evidence``
gives. ``columns`` turns them into a card's columns, whose cells ``cell_questions`` checks.
``importer`` repeats all that until the answers leave no question.
"""
