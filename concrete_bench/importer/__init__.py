"""Turn users' files and data set cards into ``Data``.

``files`` reads a ``grid`` of cells, and ``layout`` finds the table among them. ``proposal`` works
out a ``card`` for it from the ``vocabulary`` and the values, and ``assemble`` follows a card.
"""
