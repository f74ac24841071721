"""From users' files and data set cards to ``Data``.

``grid`` reads cells, ``layout`` finds the table among them, ``infer`` proposes a ``card`` for it,
and ``assemble`` follows a card to make ``Data``.
"""
