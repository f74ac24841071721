"""Domain knowledge about concrete: materials, batches, properties, specimens and units.

The ``materials`` table gives each material its class. A ``batch.Batching`` says what each input of
a table is, and converts every row to masses in kg/m³, from which the ``quantities`` are computed.
``readings`` chooses among the possible batchings by the ``physics`` of concrete, from clues that
come from the importer or from the inputs' ``names``. No file is read here, except the reference
data in ``conf/``.
"""
